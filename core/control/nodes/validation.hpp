// Checks what a worker says, so that a faulty or hostile worker cannot harm the broker.
#pragma once

#include <optional>
#include <string>

#include "core/messages/worker_protocol.hpp"

namespace rmgr::control {

// These throw a protocol error, after which the worker's connection must be closed.
void validate_report(NodeId node, const WorkerReport& report);
void validate_settings(const NodeSettings& settings);

// Cuts a text that is to be stored to a few kilobytes.
void shorten(std::optional<std::string>& text);

}  // namespace rmgr::control
