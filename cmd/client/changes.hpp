// Has the broker change jobs, without a crash of it making the change twice.
#pragma once

#include "cmd/client/client.hpp"

namespace rmgr {

// A job can tell one signal from two, and a second retry or requeue could run a task again.
constexpr bool is_repeatable(message::Action action) {
    using enum message::Action;
    return action != signal && action != retry && action != requeue;
}

// Throws if the broker goes away during a change that is not repeatable.
message::Changed send_change(Client& client, const message::Change& request);

}  // namespace rmgr
