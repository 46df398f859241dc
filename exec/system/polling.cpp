#include "exec/system/polling.hpp"

#include <algorithm>

namespace rmgr {

bool poll_until(std::span<pollfd> sources, Deadline deadline) {
    using namespace std::chrono_literals;
    for (;;) {
        const auto left = deadline
                              ? std::chrono::ceil<std::chrono::milliseconds>(
                                    std::clamp<Clock::duration>(*deadline - Clock::now(), 0s, 1h))
                              : -1ms;
        if (::poll(sources.data(), sources.size(), static_cast<int>(left.count())) > 0) return true;
        if (deadline && Clock::now() >= *deadline) return false;
    }
}

bool await_readable(int fd, Deadline deadline) {
    pollfd source{.fd = fd, .events = POLLIN};
    return poll_until({&source, 1}, deadline);
}

}  // namespace rmgr
