// The table of the public operations (docs/reference/protocol.md). The JSON-lines protocol looks an
// operation up here by name, the REST server forwards its routes to that protocol, and the command
// line builds the same operations from its options.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "cmd/api/job/job_lines.hpp"
#include "cmd/api/operations/job_queries.hpp"
#include "cmd/api/operations/submit.hpp"
#include "cmd/api/operations/usage.hpp"
#include "core/job/selector.hpp"
#include "core/messages/counts.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::op {

constexpr std::size_t longest_request = longest_line;

// This is the job and task that the client runs in, which lends its CPUs while the client waits.
struct Waiter {
    std::optional<JobId> job;
    std::optional<TaskId> task;
};

// These four need the broker's timers and feeds, so cmd/broker/protocol runs them.
struct Wait {
    Selector select;
    std::optional<Duration> timeout;
    bool follow = false;
    Waiter waiter;
};
struct Events {
    message::Events from;
    bool follow = false;
    Waiter waiter;
};
struct Resources {
    message::Resources which;
    bool follow = false;
};
struct End {
    std::string tag;
};

// An operation that is a single request is that message itself, and its result is the reply.
using Operation = std::variant<Submit, Show, List, message::Count, Why, Usage, message::Change,
                               Wait, Events, Resources, message::Status, End>;

struct RequestLine {
    std::shared_ptr<const JsonDocument> document;
    std::string tag;  // This is JSON text.
};
// Throws a protocol error unless the line is a JSON object with a valid tag.
RequestLine parse_request_line(std::string_view line);
// Throws a usage error for an unknown operation, or for a wrong key or value.
Operation parse_operation(const RequestLine& parsed);

}  // namespace rmgr::op
