// The cells that the job tables of `queue`, `history` and `top` share. All are printable.
#pragma once

#include <optional>
#include <string>

#include "core/job/record.hpp"

namespace rmgr::cli {

// Says why the job is waiting or has failed, or how many of an array's tasks are in each state.
std::string note_of(const JobRecord& job);
// Returns the command for a table. A shell line appears without the `bash -c` that runs it.
std::string short_command_text(const JobRecord& job);
// Returns text like `2m/1h`.
std::string time_and_limit(const JobRecord& job, std::optional<Duration> time);
// Returns the first node and the number of others, like `node1+3`.
std::string nodes_text(const JobRecord& job);

}  // namespace rmgr::cli
