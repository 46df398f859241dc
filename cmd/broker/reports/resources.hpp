// What each node has, what is free, and who holds the rest.
#pragma once

#include <optional>

#include "cmd/broker/books/books.hpp"
#include "cmd/broker/nodes/gpu_watch.hpp"
#include "cmd/broker/nodes/roster.hpp"
#include "core/messages/resources.hpp"

namespace rmgr {

message::ResourceReport report_resources(Books& books, const Roster& roster, const GpuWatch& gpus,
                                         const message::Resources& request);

}  // namespace rmgr
