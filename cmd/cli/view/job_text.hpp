// A job's state and result in plain words. All that these return is printable.
#pragma once

#include <optional>
#include <string>

#include "cmd/cli/view/output.hpp"
#include "core/record.hpp"

namespace rmgr::cli {

Colour colour_of(JobState state);

// For a table: `exit 3`, `SIGSEGV`, `timeout`. Empty unless the job failed.
std::string short_reason(const JobRecord& job);
// Why a failed job failed: `it exited with code 3`.
std::string failure_cause(const JobRecord& job);
// What to try next, where the cause suggests something.
std::optional<std::string> failure_remedy(const JobRecord& job);
// One line for a job that ended without success: `job 12 (train.py) failed: ...`.
std::string outcome_line(const JobRecord& job);

// How long it has run, if it has started.
std::optional<Duration> time_run(const JobRecord& job);

// These give `-` for what is not set.
std::string size_text(std::optional<Bytes> size);
std::string duration_text(std::optional<Duration> duration);

}  // namespace rmgr::cli
