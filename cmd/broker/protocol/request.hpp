// From a line of the public protocol to what it asks for. Nothing here knows of a broker.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "cmd/api/job/job_lines.hpp"
#include "cmd/api/operations/usage.hpp"
#include "cmd/broker/protocol/job_list.hpp"
#include "core/job/selector.hpp"
#include "core/messages/counts.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::protocol {

constexpr std::size_t longest_request = longest_line;

struct Envelope {
    std::shared_ptr<const JsonDocument> document;
    std::string tag;  // as JSON
};
// Throws a protocol error.
Envelope open_envelope(std::string_view line);

struct Show {
    Selector one;
};
struct Why {
    Selector one;
};
struct List {
    message::List page;
    bool live = false;
};
// The job that the client runs in.
struct Waiter {
    std::optional<JobId> job;
    std::optional<TaskId> task;
};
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

using PublicRequest = std::variant<JobList, Show, List, message::Count, Why, UsageSurvey,
                                   message::Change, Wait, Events, Resources, message::Status, End>;
// Throws a usage error.
PublicRequest read_request(const Envelope& envelope);

}  // namespace rmgr::protocol
