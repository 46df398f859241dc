#pragma once

#include <poll.h>

#include <algorithm>
#include <span>

#include "cmd/client/client.hpp"

namespace rmgr::cli::top {

// Until a source is ready, or the deadline has passed.
inline void sleep_on(std::span<pollfd> sources, Deadline deadline) {
    using Milliseconds = std::chrono::duration<int, std::milli>;
    const int timeout =
        deadline ? std::max(std::chrono::ceil<Milliseconds>(*deadline - Clock::now()).count(), 0)
                 : -1;
    ::poll(sources.data(), sources.size(), timeout);
}

}  // namespace rmgr::cli::top
