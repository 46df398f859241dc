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

// Holds the state of a job's tasks. A task in none of the sets has an attempt, or has ended.
struct Tasks {
    RangeSet held;
    RangeSet pending;
    RangeSet paused;  // These were paused before they started.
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

// Holds all that scheduling needs to know about a job. The command and environment stay on disk.
struct SchedulingSpec {
    Request request;
    Rules rules;
    std::optional<Numbering> numbering;  // Only an array has one.
    bool attached = false;
    Owner owner;
    SimilarityKey similarity;

    bool operator==(const SchedulingSpec&) const = default;
};
SchedulingSpec scheduling_spec_of(const JobSpec& spec, const std::string& user, bool attached);
// Hashes the job's command and directory.
std::int64_t signature_of(const JobSpec& spec);

// Holds what makes one unfinished task differ from the rest of its job.
struct TaskNote {
    std::int64_t attempt = 1;   // Its next attempt gets this number.
    std::int64_t failures = 0;  // These count against its retries.
    std::optional<Request> request;
    std::optional<WallTime> due;  // The delay before its retry ends then.

    bool operator==(const TaskNote&) const = default;
};
using TaskNotes = std::map<Position, TaskNote>;

struct Attempt {
    Allocation allocation;
    bool paused = false;
    bool resuming = false;
    bool cancelling = false;
    // A prefetched attempt waits at its worker for another's slot. Until then nothing is booked for
    // it.
    bool prefetched = false;
    bool leased = false;  // Its executor ends it if the node loses contact for too long.
    std::optional<JobState> returning;  // After a recall, its task goes to this state.
    Duration ran{};                     // It had run this long at its last pause.
    WallTime running_since;             // It started or last resumed then.
    // Both fields are set when the attempt is warned. An attempt that is to be queued again keeps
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
    // An event concerns either one attempt and its task, or tasks that have no attempt.
    std::optional<AttemptKey> attempt;
    RangeSet tasks;
    // For `submitted` and `recalling` this is the tasks' new state, and for `retried` their old
    // state.
    JobState state = JobState::pending;

    // `submitted` has it, and so does an edit of the whole job.
    std::optional<SchedulingSpec> spec;
    Allocation allocation;         // `started` and `dispatched` have this and `leased`.
    std::optional<Result> result;  // It is set if an attempt has ended.
    bool leased = false;
    bool unreachable = false;  // An attempt has ended without a report from one of its nodes.
    bool moving = false;       // `preempting` queues the task again, whatever its queue says.
    TaskNotes notes;           // `retrying`, `retried` and `edited` have these.
    std::optional<std::string> detail;

    // Returns the final state of the tasks, if the event ends them.
    [[nodiscard]] std::optional<JobState> outcome() const;
};

// Holds what an attempt that has ended is charged.
struct UsageRecord {
    Association association;
    Consumption consumption;
    double balance = 0;  // This is the association's decayed total, including this attempt.
    std::string queue;
};

// Holds an event together with the resulting state of the job and the attempt.
struct Transition {
    Event event;
    TaskCounts counts;
    std::optional<Attempt> attempt;  // It is not set after the attempt has ended or been returned.
    std::optional<UsageRecord> usage_record;
    std::vector<NodeId> lost_on;  // A lost attempt was on these nodes.
    RangeSet were_held;  // These skipped tasks were held or paused, and will be held after a retry.
    bool in_array = false;
    bool had_notes = false;
    bool watched = false;
    bool new_attempt = false;
    // A durable transition is confirmed to a user or allows a launch, so it must be synced. A power
    // cut may lose any other, and the attempt is then `lost`.
    bool durable = true;
};

}  // namespace rmgr
