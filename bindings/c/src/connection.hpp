// Lines over one socket.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "system.hpp"

namespace librmgr {

class Connection {
public:
    // Empty if nobody listens there.
    static std::optional<Connection> open(const std::string& path);

    [[nodiscard]] int fd() const { return socket_.get(); }
    // Of a connection with no open request: whether the broker has left it meanwhile.
    [[nodiscard]] bool is_stale() const;

    // A broker that has gone is noticed by `receive`, after any last words of its.
    void send(std::string_view line, Deadline deadline);
    // Empty once the broker has closed the connection. Valid until the next call.
    std::optional<std::string_view> receive(Deadline deadline);

private:
    explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}
    void fill();

    Descriptor socket_;
    std::string input_;
    std::size_t taken_ = 0;
    bool closed_ = false;
};

}  // namespace librmgr
