// Events as users see them. These names are the public JSON.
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
    resuming,  // waits for its CPUs
    resumed,
    cancelling,  // its processes are being ended
    succeeded,
    failed,
    cancelled,
    skipped,
    retrying,  // an attempt failed, and its task waits to run again
    retried,   // tasks that had ended were reopened
    edited,
    notified,
    preempting,  // it is warned that others need its room
    preempted,
    intervened,  // an admin did what the job's owner did not, or could not
    late,        // a result came for an attempt that had been given up
    // These concern the instance, and no job.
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
    // Tasks handed to a worker ahead of time stay pending, so these three are not in a job's
    // history.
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
    std::int64_t sequence = 0;  // rises, and is never reused
    WallTime time;
    std::optional<JobId> job;
    std::optional<TaskId> task;     // if it concerns one task of an array
    std::optional<RangeSet> tasks;  // if several: those whose numbers lie in these ranges
    std::optional<std::int64_t> attempt;
    EventKind kind = EventKind::submitted;
    std::optional<JobState> state;  // of the job, afterwards
    std::optional<std::string> detail;
    std::optional<std::string> by;  // the admin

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
