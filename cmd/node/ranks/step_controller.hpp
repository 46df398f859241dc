// The step controller is the process of `rmgr launch`. It starts a step on some nodes, prints the
// step's output, and waits for it.
#pragma once

#include "cmd/api/instance/instance.hpp"
#include "cmd/node/ranks/step_messages.hpp"

namespace rmgr {

constexpr std::int64_t max_ranks_per_node = 4096;

struct StepOptions {
    bool labels = false;  // each line starts with its rank
    // If this is set, the other ranks keep running when one fails, and the highest code is the
    // result.
    bool continues_after_failure = false;
};

// Returns a step that runs in our current directory on each node.
Step step_of(std::vector<std::string> command, std::vector<std::string> environment);
// Distributes `step.size` ranks over the nodes in blocks. When one rank fails the others are ended,
// and its exit code is the result.
int run_step(const Instance& instance, Step step, std::span<const std::string> nodes,
             StepOptions options = {});

}  // namespace rmgr
