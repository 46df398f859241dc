// Draws bars that show how much of the instance is booked.
#pragma once

#include "cmd/cli/output/print.hpp"
#include "cmd/cli/top/lines.hpp"
#include "cmd/cli/top/scene.hpp"

namespace rmgr::cli::top {

// Returns the job counts, the bars and a pool's nodes, in at most `room` lines.
Lines overview(const Scene& scene, const Screen& screen, std::size_t room);
// Lists every node, and also the GPUs if they are all in one node.
Lines node_list(const Scene& scene, const Screen& screen);

}  // namespace rmgr::cli::top
