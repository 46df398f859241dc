// What each node has, what is free, and who holds the rest.
#pragma once

#include <optional>

#include "cmd/broker/books/books.hpp"
#include "cmd/broker/nodes/gpu_watch.hpp"
#include "cmd/broker/nodes/roster.hpp"
#include "cmd/wire/messages/resources.hpp"

namespace rmgr {

message::ResourceReport report_resources(Books& books, const Roster& roster, const GpuWatch& gpus,
                                         const message::Resources& request);

// Not set if nothing is drained.
std::optional<Drain> drain_of(const Node& node);

// Of a drain or a reservation.
constexpr std::size_t longest_reason = 1000;

// The name may be left out if there is only one.
NodeId named_node(const Pool& pool, const std::optional<std::string>& name);

}  // namespace rmgr
