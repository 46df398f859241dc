// The side of `rmgr launch`: starts a step on some nodes, passes its output on, and waits for it.
#pragma once

#include "cmd/client/instance.hpp"
#include "cmd/errands/step_messages.hpp"

namespace rmgr {

// `step.size` ranks are dealt to the nodes in blocks. Once one fails the others are ended, and its
// code is the result.
int run_step(const Instance& instance, Step step, std::span<const std::string> nodes);

}  // namespace rmgr
