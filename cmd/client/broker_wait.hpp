// Waiting for a broker that may be stopped or stuck, without leaving the user to guess.
#pragma once

#include <span>

#include "cmd/api/instance/instance.hpp"
#include "exec/system/polling.hpp"

namespace rmgr {

// Like `poll_until`, where the first source is the connection to the instance's broker. If the
// broker is stopped, or does not read what it was sent, this says so once on standard error.
bool poll_broker(const Instance& instance, std::span<pollfd> sources, Deadline deadline = {});

// On a new connection: throws that diagnosis, unless the broker answers soon.
void require_answer_on(const Instance& instance, int connection);

}  // namespace rmgr
