// Turns frames into requests and replies into frames, so that this code is compiled only once.
#pragma once

#include <optional>

#include "cmd/io/link.hpp"
#include "core/messages/operations.hpp"
#include "core/messages/worker_protocol.hpp"

namespace rmgr {

// Returns nothing if no request has the frame's type. Throws a protocol error if it is malformed.
std::optional<message::Request> decode_request(const Frame& frame);
// Only queues the reply; `Link::flush` writes it.
void send_reply(Link& link, const message::Reply& reply, Ref ref = 0);

// These are the same for the connection to a worker.
std::optional<WorkerReport> decode_report(const Frame& frame);
void send_order(Link& link, const WorkerOrder& order);

}  // namespace rmgr
