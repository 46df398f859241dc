// The state of unfinished jobs, and the events that change it.
#pragma once

#include <optional>
#include <string>

#include "core/attempt.hpp"
#include "core/record.hpp"
#include "core/resources.hpp"
#include "core/task_set.hpp"

namespace rmgr {

// Where a job's tasks stand. Those in none of the sets have an attempt, or have ended.
struct Tasks {
    TaskSet held;
    TaskSet pending;
    TaskSet paused;  // before they started
    TaskCounts counts;

    bool operator==(const Tasks&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("held_tasks", self.held);
        visit("pending_tasks", self.pending);
        visit("paused_tasks", self.paused);
        TaskCounts::fields(self.counts, visit);
    }
};

// All that scheduling needs of a job. Its command and environment stay on disk.
struct Job {
    Request request;
    Tasks tasks;

    bool operator==(const Job&) const = default;
};

struct Attempt {
    Allocation allocation;
    bool paused = false;
    bool resuming = false;
    bool cancelling = false;

    [[nodiscard]] JobState state() const { return paused ? JobState::paused : JobState::running; }
    [[nodiscard]] Wish wish() const {
        if (cancelling) return Wish::cancel;
        return paused ? Wish::pause : Wish::run;
    }
    bool operator==(const Attempt&) const = default;
};

struct Event {
    EventKind kind = EventKind::submitted;
    JobId job = 0;
    // It concerns either one attempt, or tasks that have not started.
    std::optional<AttemptKey> attempt;
    TaskSet tasks;

    Request request;        // submitted
    Allocation allocation;  // started
    Result result;          // an attempt succeeded, failed or was cancelled
    std::optional<std::string> detail;
};

// An event, and what it left of the job and the attempt.
struct Transition {
    Event event;
    Tasks tasks;
    std::optional<Attempt> attempt;  // not set once it has ended

    // A result may be lost to a power cut, which makes its attempt `lost`. All else is a promise.
    [[nodiscard]] bool must_be_durable() const { return !event.attempt || attempt; }
};

}  // namespace rmgr
