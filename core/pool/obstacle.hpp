// Explains in words why a request does not fit.
#pragma once

#include <optional>
#include <string>

#include "core/pool/pool.hpp"

namespace rmgr {

struct Obstacle {
    std::string problem;
    std::string remedy;  // It usually names the largest request that would fit.
};

// Returns an obstacle if no node could run the request, even when idle and not drained.
std::optional<Obstacle> never_fits(const Pool& pool, const Request& request);
// Says what a request that could fit is waiting for.
std::string shortage(const Pool& pool, const Request& request, NodeFilter node_filter);
// Names an absent node that could run the request, if there is one.
std::optional<std::string> absence_in_the_way(const Pool& pool, const Request& request,
                                              NodeFilter node_filter);
// Says why this node cannot run the request, even when it is idle.
std::optional<std::string> rules_out(const Pool& pool, const Node& node, const Request& request,
                                     NodeFilter node_filter);
// Removes --require, --site and --nodes from the request.
Request for_any_machine(Request request);
const Node& drained_in_the_way(const Pool& pool, const Request& request, NodeFilter node_filter);
std::string drain_in_the_way(const Pool& pool, const Request& request, NodeFilter node_filter);
// Returns the most memory with which the rest of the request fits, or 0 if it never fits.
Bytes most_memory_for(const Pool& pool, Request request);

}  // namespace rmgr
