// The table of everything that a client can ask the broker, and that the broker can answer.
//
// A request type has these members:
// - `type` is its name on the wire.
// - `Reply` is the message that answers it, unless a Failure does.
// - `changes_state` is true if the request is handled inside a commit, and false if it only reads.
// - `payload`, if present, travels as raw bytes after the JSON, and so is not in `fields`.
#pragma once

#include <variant>

#include "core/messages/counts.hpp"
#include "core/messages/dialects.hpp"
#include "core/messages/instance.hpp"
#include "core/messages/jobs.hpp"
#include "core/messages/nested.hpp"
#include "core/messages/pilots.hpp"
#include "core/messages/resources.hpp"
#include "core/messages/routes.hpp"
#include "core/messages/scheduling.hpp"
#include "core/messages/stream.hpp"
#include "core/messages/submitting.hpp"
#include "core/messages/tokens.hpp"

namespace rmgr::message {

using Request = std::variant<
    // These change state.
    Submit, SubmitMany, Rows, Change, Prune, DrainChange, Reserve, Unreserve, Reload, Stop,
    MakeToken, RevokeToken, GiveUp, ControlSite, SiteListed, SubmitterReport, RegisterBorrower,
    // These only read.
    List, Select, Count, TaskStates, Why, Inspect, Wait, Events, Attach, Resources, Status,
    UsageQuery, OfferQuery, Tokens, CheckPool, Unenforced, ListPilots, RegisterNested, ListNested,
    RegisterEndpoint, OpenRoute, AcceptRoute,
    // These are relayed to a worker, and have no reply.
    LogWritten, StreamData, StreamAck, Resize>;

using Reply = std::variant<
    // Each of these answers a request.
    Failure, Submitted, SubmittedMany, Done, Changed, Pruned, Reserved, Reloaded, Goodbye,
    TokenMade, GivenUp, SiteControlled, SubmitterOrders, JobPage, JobIds, Counted, TaskSets,
    Explained, Inspection, WaitUpdate, EventPage, ResourceReport, InstanceStatus, UsageReport,
    Offer, TokenList, PoolProblems, PilotReport, NestedAllocation, NestedList, Connected, Hello,
    // These follow the reply to a RegisterEndpoint, or to a Submit with an attachment.
    IncomingRoute, LogData, StreamData, StreamAck, StreamRewind, HaltReport, Finished>;

template <class Type>
concept HasReply = requires { typename Type::Reply; };

inline bool changes_state(const Request& request) {
    return std::visit([](const auto& message) { return message.changes_state; }, request);
}

inline bool is_relayed(const Request& request) {
    return std::visit([]<class Type>(const Type& /*message*/) { return !HasReply<Type>; }, request);
}

}  // namespace rmgr::message
