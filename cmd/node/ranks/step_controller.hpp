// The side of `rmgr launch`: starts a step on some nodes, passes its output on, and waits for it.
#pragma once

#include "cmd/api/instance/instance.hpp"
#include "cmd/node/ranks/step_messages.hpp"

namespace rmgr {

constexpr std::int64_t max_ranks_per_node = 4096;

struct StepOptions {
    bool labels = false;  // each line starts with its rank
    // The others run on when one fails, and the highest code is the result.
    bool continues_after_failure = false;
};

// In our directory on each node.
Step step_of(std::vector<std::string> command, std::vector<std::string> environment);
// `step.size` ranks are dealt to the nodes in blocks. Once one fails the others are ended, and its
// code is the result.
int run_step(const Instance& instance, Step step, std::span<const std::string> nodes,
             StepOptions options = {});

}  // namespace rmgr
