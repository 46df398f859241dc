// Waits for a broker, and tells the user if it is stopped or stuck.
#pragma once

#include <span>

#include "cmd/api/instance/instance.hpp"
#include "exec/system/polling.hpp"

namespace rmgr {

// Works like `poll_until`. The first source must be the connection to the broker. If the broker is
// stopped or does not read its requests, this says so once on standard error.
bool poll_broker(const Instance& instance, std::span<pollfd> sources, Deadline deadline = {});

// Throws the same diagnosis unless the broker soon answers on this new connection.
void require_answer_on(const Instance& instance, int connection);

}  // namespace rmgr
