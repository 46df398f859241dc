// A connection that is made again whenever it is lost.
#pragma once

#include <optional>
#include <string>

#include "instance.hpp"
#include "json.hpp"

namespace librmgr {

class Channel {
public:
    explicit Channel(const Instance& instance) : instance_(&instance) {}

    [[nodiscard]] bool is_open() const { return connection_.has_value(); }
    Connection& open(Deadline deadline);
    void close() { connection_.reset(); }

    void send(std::string line, Deadline deadline);
    // A whole reply. Empty, and closed, if the broker went away.
    std::optional<Json> receive(Deadline deadline);

    enum class Repeat : bool { never, after_loss };
    // Returns the result of a request that has one reply, or throws its error.
    Json call(const std::string& line, Deadline deadline = {}, Repeat repeat = Repeat::after_loss);

private:
    const Instance* instance_;
    std::optional<Connection> connection_;
    int losses_in_a_row_ = 0;
    Clock::time_point opened_at_;
    Clock::time_point next_try_;
};

// Throws the reply's error, if it has one.
Json result_of(Json reply);

}  // namespace librmgr
