// Whether a request fits on one node as it stands, and where.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/pool/node.hpp"

namespace rmgr {

// The share's `node` is left for the caller.
std::optional<Share> match(const Node& node, const Request& request);

// The cards of the right model that have room for the request, by their place in the topology.
std::vector<std::size_t> open_gpus(const Node& node, const Request& request);

// A counted resource that the request uses, and of which `offered` has too little left.
std::optional<std::string> lacking_count(const Counts& offered, const Counts& used,
                                         const Request& request, std::int64_t times = 1);

// The node with nothing on it, and with or without its drains.
Node emptied(const Node& node, bool drained);

}  // namespace rmgr
