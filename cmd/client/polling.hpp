// Waiting for descriptors, in a process that has no Loop.
#pragma once

#include <poll.h>

#include <optional>
#include <span>

#include "cmd/wire/link.hpp"
#include "exec/system.hpp"

namespace rmgr {

using Deadline = std::optional<Clock::time_point>;

// Until a source is ready. False if the deadline passes first.
bool poll_until(std::span<pollfd> sources, Deadline deadline = {});
bool await_readable(int fd, Deadline deadline = {});

// Empty if the link closes first.
std::optional<Frame> await_frame(Link& link);

}  // namespace rmgr
