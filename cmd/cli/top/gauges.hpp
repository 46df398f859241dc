// How much of the instance is booked, as bars.
#pragma once

#include "cmd/cli/output/print.hpp"
#include "cmd/cli/top/lines.hpp"
#include "cmd/cli/top/scene.hpp"

namespace rmgr::cli::top {

// The counts, the bars and, in a pool, its nodes: the most useful `room` lines of those.
Lines overview(const Scene& scene, const Screen& screen, std::size_t room);
// Every node, and the GPUs if they are all in one.
Lines node_list(const Scene& scene, const Screen& screen);

}  // namespace rmgr::cli::top
