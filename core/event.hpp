// The state of unfinished jobs, and the events that change it. Sets of tasks hold positions.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/attempt.hpp"
#include "core/record.hpp"

namespace rmgr {

// The wall clock is for `--begin`; the steady one, which stands still in sleep, for delays.
struct Now {
    WallTime wall;
    Duration steady{};
};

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

// All that scheduling needs to know of a job. Its command and environment stay on disk.
struct Plan {
    Request request;
    Rules rules;
    std::optional<Numbering> numbering;  // of an array
    bool attached = false;

    bool operator==(const Plan&) const = default;
};
Plan plan_of(const JobSpec& spec, bool attached);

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
    bool ahead = false;
    std::optional<JobState> returning;  // it was recalled, and its task is then to be in this state

    [[nodiscard]] JobState state() const {
        if (ahead) return JobState::pending;
        return paused ? JobState::paused : JobState::running;
    }
    [[nodiscard]] Wish wish() const {
        if (cancelling) return Wish::cancel;
        return paused ? Wish::pause : Wish::run;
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

    std::optional<Plan> plan;      // submitted, and edited if it is the job as a whole
    Allocation allocation;         // started and dispatched
    std::optional<Result> result;  // an attempt has ended
    TaskNotes notes;               // retrying, retried and edited
    std::optional<std::string> detail;

    // How it leaves its tasks, if it ends them.
    [[nodiscard]] std::optional<JobState> outcome() const;
};

// An event, and what it left of the job and the attempt.
struct Transition {
    Event event;
    TaskCounts counts;
    std::optional<Attempt> attempt;  // not set once it has ended or has come back
    bool in_array = false;
    bool had_notes = false;
    bool new_attempt = false;
    // It is a promise to a user, or allows a launch. The rest may be lost to a power cut, after
    // which the attempt concerned is `lost`.
    bool durable = true;
};

}  // namespace rmgr
