// Describes a job's state and result in plain words. All returned text is printable.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "cmd/cli/output/print.hpp"
#include "core/job/record.hpp"

namespace rmgr::cli {

Colour colour_of(JobState state);

// These return `12`, or `12.3` for a task.
std::string id_text(JobId id, std::optional<TaskId> task);
std::string id_text(const JobRecord& job);
// Returns `job 12` or `task 12.3`.
std::string subject_of(const JobRecord& job);
// Returns a command that can be pasted into a shell, with the variables that its line needs.
std::string command_text(const JobRecord& job);
// Returns text like `2 running, 90 pending, 8 succeeded`.
std::string counts_text(const TaskCounts& tasks);

// These return text like `exit 3`, `SIGSEGV` or `timeout`, which is empty unless the job failed.
std::string short_reason(const JobRecord& job);
std::string short_reason(const Result& result);
// Says why a job failed, as in `it exited with code 3`.
std::string failure_cause(const JobRecord& job);
// Says what to try next, if the cause suggests something.
std::optional<std::string> failure_remedy(const JobRecord& job);
// Describes a job that ended without success, as in `job 12 (train.py) failed: ...`.
std::string outcome_line(const JobRecord& job);

// Returns how long the job has run. For an array, that is the time since its first task started.
std::optional<Duration> time_run(const JobRecord& job);

std::string percent_text(double share);

// These return `-` for a value that is not set.
std::string size_text(std::optional<Bytes> size);
std::string duration_text(std::optional<Duration> duration);

}  // namespace rmgr::cli
