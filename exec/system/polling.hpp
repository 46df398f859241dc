// Waits for descriptors in a process that has no Loop.
#pragma once

#include <poll.h>

#include <optional>
#include <span>

#include "exec/system/system.hpp"

namespace rmgr {

using Deadline = std::optional<Clock::time_point>;

// Waits until a source is ready. Returns false if the deadline passes first.
bool poll_until(std::span<pollfd> sources, Deadline deadline = {});
// A descriptor that is hung up or broken counts as readable.
bool await_readable(int fd, Deadline deadline = {});
inline bool is_readable(int fd) {
    return await_readable(fd, Clock::now());
}

}  // namespace rmgr
