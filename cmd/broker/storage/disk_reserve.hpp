// Disk space set aside, so that results, cancels and pruning can be stored when the disk is full.
// It is a file whose blocks are allocated and never written. An empty one has been given up.
#pragma once

#include <cstdint>
#include <string>

#include "cmd/api/instance/instance.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class DiskReserve {
public:
    static constexpr Bytes size = mib;
    static constexpr Duration retry_delay = std::chrono::milliseconds{200};

    explicit DiskReserve(const Instance& instance);

    // From `give_up` until there is room to take it again.
    [[nodiscard]] bool is_given_up() const { return state_ == State::given_up; }
    // Whether `tend` should be called again after `retry_delay`, even if nothing else happens.
    [[nodiscard]] bool needs_tending() const { return is_given_up() || state_ == State::deferred; }

    // Takes it if it is not held. Cheap enough for every batch.
    void tend();
    // False if it was not held.
    bool give_up();

private:
    enum class State : std::uint8_t { deferred, held, given_up, unavailable };

    [[nodiscard]] Bytes free_space() const;

    std::string folder_;
    std::string path_;
    std::string log_;
    State state_ = State::deferred;
    Clock::time_point next_try_;
};

}  // namespace rmgr
