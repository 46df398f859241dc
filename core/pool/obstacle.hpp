// Says in words why a request does not fit.
#pragma once

#include <optional>
#include <string>

#include "core/pool/pool.hpp"

namespace rmgr {

struct Obstacle {
    std::string problem;
    std::string remedy;  // names the largest request that could fit
};

// Set if no node could run the request, even idle and undrained.
std::optional<Obstacle> never_fits(const Pool& pool, const Request& request);
// What a request that could fit is waiting for.
std::string shortage(const Pool& pool, const Request& request, NodeFilter node_filter);
// Not set if it is a drain, and no absent node, that keeps it from fitting.
std::optional<std::string> absence_in_the_way(const Pool& pool, const Request& request,
                                              NodeFilter node_filter);
// Why this one node cannot take it, even when idle.
std::optional<std::string> rules_out(const Pool& pool, const Node& node, const Request& request,
                                     NodeFilter node_filter);
// Without what only some machines meet.
Request for_any_machine(Request request);
const Node& drained_in_the_way(const Pool& pool, const Request& request, NodeFilter node_filter);
std::string drain_in_the_way(const Pool& pool, const Request& request, NodeFilter node_filter);
// The most memory that could go with the rest of the request; 0 if none would help.
Bytes most_memory_for(const Pool& pool, Request request);

}  // namespace rmgr
