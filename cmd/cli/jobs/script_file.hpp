// Reads a job's script as its file is now.
#pragma once

#include <optional>
#include <string>

#include "core/job/record.hpp"

namespace rmgr::cli {

// Returns nothing unless `path` is a regular text file of at most `most_script_bytes`.
std::optional<std::string> read_script_text(const std::string& path);

// Says what has happened to the file since the job copied it, or nothing if it is unchanged.
std::optional<std::string> script_change_text(const JobRecord& job);

}  // namespace rmgr::cli
