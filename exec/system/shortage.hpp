// A shortage is a temporary lack of resources. rmgr waits until it ends, and never blames a job for
// it.
#pragma once

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <utility>

#include "exec/system/system.hpp"

namespace rmgr {

class Shortage : public Error {
public:
    explicit Shortage(const Error& error) : Error(error) {}
};

constexpr bool is_shortage(int code) {
    return code == EMFILE || code == ENFILE || code == EAGAIN || code == ENOMEM ||
           code == ENOBUFS || code == ENOSPC || code == EDQUOT;
}

// Throws a Shortage if `code` means one, and otherwise a plain Error.
[[noreturn]] inline void throw_failure(std::string_view action, int code) {
    if (is_shortage(code)) throw Shortage{system_failure(action, code)};
    throw system_failure(action, code);
}

// Each delay is twice the previous one, up to a maximum.
class Backoff {
public:
    Backoff() = default;
    Backoff(Duration shortest, Duration longest) : shortest_(shortest), longest_(longest) {}

    Duration next() { return std::exchange(delay_, std::min(2 * delay_, longest_)); }
    void reset() { delay_ = shortest_; }

private:
    Duration shortest_ = std::chrono::milliseconds{2};
    Duration longest_ = std::chrono::seconds{1};
    Duration delay_ = shortest_;
};

}  // namespace rmgr
