// Checks a job's files when it is submitted, while its owner is there to fix a mistake.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/job/job.hpp"

namespace rmgr::cli {

// Whether many jobs can write to it, as to /dev/null or a pipe.
bool is_shareable(const std::string& log);

// Each throws an error that names the file, the cause and the remedy.
void check_log(const std::string& path, const std::string& shown);
// For an array, this checks only the first task, which has these `values`.
void check_input_and_logs(const JobSpec& spec, const std::string& program_path,
                          std::span<const std::string> values);

}  // namespace rmgr::cli
