// Decides whether a request fits on one node right now, and where.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/pool/node.hpp"

namespace rmgr {

// The caller must set the share's `node`.
std::optional<Share> match(const Node& node, const Request& request);

// Returns the topology indexes of the cards that match the request and have room for it.
std::vector<std::size_t> open_gpus(const Node& node, const Request& request);

// Returns a counted resource of which the request needs more than is left.
std::optional<std::string> lacking_count(const Counts& offered, const Counts& used,
                                         const Request& request, std::int64_t times = 1);

// Returns a copy of the node with no jobs on it. Its drains are kept only if `drained` is true.
Node emptied(const Node& node, bool drained);

}  // namespace rmgr
