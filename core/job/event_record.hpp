// Events as users see them. The names here are public JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/job/job.hpp"

namespace rmgr {

enum class EventKind : std::uint8_t {
    submitted,
    held,
    released,
    started,
    signalled,
    paused,
    resuming,  // A paused attempt waits to get its CPUs back.
    resumed,
    cancelling,  // The attempt's processes are being ended.
    succeeded,
    failed,
    cancelled,
    skipped,
    retrying,  // An attempt has failed, and its task waits to run again.
    retried,   // A user has reopened tasks that had ended.
    edited,
    notified,
    preempting,  // The attempt has been warned that another job needs its resources.
    preempted,
    intervened,  // An admin has acted on another user's job.
    late,        // A result has arrived for an attempt that had been given up.
    // The following events concern the instance instead of a job.
    joined,
    unreachable,
    given_up,
    removed,
    token_created,
    token_revoked,
    pilot_failed,
    site_paused,
    site_resumed,
    drained,
    undrained,
    reserved,
    unreserved,
    reloaded,
    pruned,
    stopped,
    // Prefetched tasks stay pending, so the last three events do not appear in a job's history.
    dispatched,
    recalling,
    returned,
};

constexpr auto names(EventKind /*tag*/) {
    return name_list("submitted", "held", "released", "started", "signalled", "paused", "resuming",
                     "resumed", "cancelling", "succeeded", "failed", "cancelled", "skipped",
                     "retrying", "retried", "edited", "notified", "preempting", "preempted",
                     "intervened", "late", "joined", "unreachable", "given_up", "removed",
                     "token_created", "token_revoked", "pilot_failed", "site_paused",
                     "site_resumed", "drained", "undrained", "reserved", "unreserved", "reloaded",
                     "pruned", "stopped", "dispatched", "recalling", "returned");
}

struct EventRecord {
    std::int64_t sequence = 0;  // It increases, and is never reused.
    WallTime time;
    std::optional<JobId> job;
    std::optional<TaskId> task;     // It is set if the event concerns one task of an array.
    std::optional<RangeSet> tasks;  // For several tasks, these ranges cover their numbers.
    std::optional<std::int64_t> attempt;
    EventKind kind = EventKind::submitted;
    std::optional<JobState> state;  // This is the job's state after the event.
    std::optional<std::string> detail;
    std::optional<std::string> by;  // This is the admin who caused the event.

    static void fields(auto& self, auto& visit) {
        visit("sequence", self.sequence);
        visit("time", self.time);
        visit("id", self.job);
        visit("task", self.task);
        visit("tasks", self.tasks);
        visit("attempt", self.attempt);
        visit("event", self.kind);
        visit("state", self.state);
        visit("detail", self.detail);
        visit("by", self.by);
    }
};

}  // namespace rmgr
