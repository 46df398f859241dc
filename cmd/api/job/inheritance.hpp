// The environment, limits and directory that a job inherits from this process.
#pragma once

#include <string>
#include <vector>

#include "cmd/api/options/job_options.hpp"

namespace rmgr {

Context context_for(const JobOptions& options);
std::vector<std::string> environment_for(const JobOptions& options);
// Returns the environment for a rank, which belongs to the same job as this process.
std::vector<std::string> step_environment();
// Returns an environment that holds only the PATH that the job will have.
std::vector<std::string> search_path_for(const JobOptions& options);
// Throws unless this process can enter the directory.
void check_directory(const std::string& path);
std::string working_directory_for(const JobOptions& options);

}  // namespace rmgr
