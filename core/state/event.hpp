// The state of unfinished jobs, and the events that change it. Sets of tasks hold positions.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/job/attempt.hpp"
#include "core/job/event_record.hpp"
#include "core/policy/fair_share.hpp"
#include "core/policy/prediction.hpp"
#include "core/pool/constraints.hpp"

namespace rmgr {

// Where a job's tasks stand. Those in none of the sets have an attempt, or have ended.
struct Tasks {
    RangeSet held;
    RangeSet pending;
    RangeSet paused;  // before they started
    TaskCounts counts;

    [[nodiscard]] RangeSet waiting() const {
        RangeSet all = pending;
        all.add(held);
        all.add(paused);
        return all;
    }

    bool operator==(const Tasks&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("held_tasks", self.held);
        visit("pending_tasks", self.pending);
        visit("paused_tasks", self.paused);
        TaskCounts::fields(self.counts, visit);
    }
};

Owner owner_of(const JobSpec& spec, const std::string& user);

// All that scheduling needs to know of a job. Its command and environment stay on disk.
struct SchedulingSpec {
    Request request;
    Rules rules;
    std::optional<Numbering> numbering;  // of an array
    bool attached = false;
    Owner owner;
    SimilarityKey similarity;

    bool operator==(const SchedulingSpec&) const = default;
};
SchedulingSpec scheduling_spec_of(const JobSpec& spec, const std::string& user, bool attached);
// Of its command and directory.
std::int64_t signature_of(const JobSpec& spec);

// What sets one unfinished task apart from the rest of its job.
struct TaskNote {
    std::int64_t attempt = 1;   // the number of its next one
    std::int64_t failures = 0;  // that count against its retries
    std::optional<Request> request;
    std::optional<WallTime> due;  // the end of its back-off

    bool operator==(const TaskNote&) const = default;
};
using TaskNotes = std::map<Position, TaskNote>;

struct Attempt {
    Allocation allocation;
    bool paused = false;
    bool resuming = false;
    bool cancelling = false;
    // It waits at its worker for another attempt's slot. Until then nothing is booked for it.
    bool prefetched = false;
    bool leased = false;  // its executor ends it once its node has lost touch for long
    std::optional<JobState> returning;  // it was recalled, and its task is then to be in this state
    Duration ran{};                     // until its last pause
    WallTime running_since;             // its start, or when it last resumed
    // Set from its warning: it is preempted at that time. One that is to be queued again keeps
    // `preemption` until it has ended.
    std::optional<Preemption> preemption;
    std::optional<WallTime> preempt_at;

    [[nodiscard]] JobState state() const {
        if (prefetched) return JobState::pending;
        return paused ? JobState::paused : JobState::running;
    }
    [[nodiscard]] DesiredState desired_state() const {
        if (cancelling || (preemption && !preempt_at)) return DesiredState::cancel;
        return paused ? DesiredState::pause : DesiredState::run;
    }
    bool operator==(const Attempt&) const = default;
};

struct Event {
    EventKind kind = EventKind::submitted;
    JobId job = 0;
    // It concerns an attempt and that attempt's one task, or else tasks that have none.
    std::optional<AttemptKey> attempt;
    RangeSet tasks;
    // submitted: where the tasks begin; retried: how they had ended; recalling: where they go.
    JobState state = JobState::pending;

    std::optional<SchedulingSpec> plan;  // submitted, and edited if it is the job as a whole
    Allocation allocation;               // started and dispatched
    std::optional<Result> result;        // an attempt has ended
    bool leased = false;                 // likewise
    bool unreachable = false;  // an attempt has ended without a report from one of its nodes
    bool moving = false;       // preempting: it is queued again, whatever its queue
    TaskNotes notes;           // retrying, retried and edited
    std::optional<std::string> detail;

    // How it leaves its tasks, if it ends them.
    [[nodiscard]] std::optional<JobState> outcome() const;
};

// For an attempt that has ended.
struct UsageRecord {
    Association association;
    Consumption consumption;
    double balance = 0;  // all that the payer has settled, as it has faded by now
    std::string queue;
};

// An event, and what it left of the job and the attempt.
struct Transition {
    Event event;
    TaskCounts counts;
    std::optional<Attempt> attempt;  // not set once it has ended or has come back
    std::optional<UsageRecord> usage_record;
    std::vector<NodeId> lost_on;  // its nodes, if it was lost or given up
    RangeSet were_held;  // of the tasks that it skips: held or paused, and so again after a retry
    bool in_array = false;
    bool had_notes = false;
    bool watched = false;
    bool new_attempt = false;
    // It is a promise to a user, or allows a launch. The rest may be lost to a power cut, after
    // which the attempt concerned is `lost`.
    bool durable = true;
};

}  // namespace rmgr
