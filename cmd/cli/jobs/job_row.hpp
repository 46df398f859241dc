// Cells that tables of jobs have in common. All are printable.
#pragma once

#include <optional>
#include <string>

#include "core/job/record.hpp"

namespace rmgr::cli {

// Why it waits or failed, or how an array's tasks stand.
std::string note_of(const JobRecord& job);
// The command for a table. A shell line appears without the `bash -c` that runs it.
std::string short_command_text(const JobRecord& job);
// `2m/1h`.
std::string time_and_limit(const JobRecord& job, std::optional<Duration> time);
// `node1+3`.
std::string nodes_text(const JobRecord& job);

}  // namespace rmgr::cli
