// What each node has, what is free, and who holds the rest.
#pragma once

#include <optional>

#include "cmd/broker/books.hpp"
#include "cmd/broker/gpu_watch.hpp"
#include "cmd/wire/resource_messages.hpp"

namespace rmgr {

message::ResourceReport report_resources(Books& books, const GpuWatch& gpus,
                                         const message::Resources& request);

// Not set if nothing is drained.
std::optional<Drain> drain_of(const Node& node);

}  // namespace rmgr
