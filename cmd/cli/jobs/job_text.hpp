// A job's state and result in plain words. All that these return is printable.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "cmd/cli/output/print.hpp"
#include "core/job/record.hpp"

namespace rmgr::cli {

Colour colour_of(JobState state);

// `12`, or `12.3` for a task.
std::string id_text(JobId id, std::optional<TaskId> task);
std::string id_text(const JobRecord& job);
// `job 12`, or `task 12.3`.
std::string subject_of(const JobRecord& job);
// As it could be pasted into a shell, with the variables that a task's shell line needs.
std::string command_text(const JobRecord& job);
// `2 running, 90 pending, 8 succeeded`.
std::string counts_text(const TaskCounts& tasks);

// For a table: `exit 3`, `SIGSEGV`, `timeout`. Empty unless the job failed.
std::string short_reason(const JobRecord& job);
std::string short_reason(const Result& result);
// Why a failed job failed: `it exited with code 3`.
std::string failure_cause(const JobRecord& job);
// What to try next, where the cause suggests something.
std::optional<std::string> failure_remedy(const JobRecord& job);
// One line for a job that ended without success: `job 12 (train.py) failed: ...`.
std::string outcome_line(const JobRecord& job);

// How long it has run, if it has started. For an array, that is since its first task did.
std::optional<Duration> time_run(const JobRecord& job);

std::string percent_text(double share);

// These give `-` for what is not set.
std::string size_text(std::optional<Bytes> size);
std::string duration_text(std::optional<Duration> duration);

}  // namespace rmgr::cli
