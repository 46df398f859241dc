// What a job takes over from this process, as its options change that.
#pragma once

#include <string>
#include <vector>

#include "cmd/api/options/job_options.hpp"

namespace rmgr {

Context context_for(const JobOptions& options);
std::vector<std::string> environment_for(const JobOptions& options);
// For a rank, which belongs to the same job as this process.
std::vector<std::string> step_environment();
// An environment with only the PATH of that context.
std::vector<std::string> search_path_for(const JobOptions& options);
// Throws unless this process can enter the directory.
void check_directory(const std::string& path);
std::string working_directory_for(const JobOptions& options);

}  // namespace rmgr
