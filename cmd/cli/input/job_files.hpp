// Finds out at submit what would stop a job at launch, while its owner is there to mend it.
#pragma once

#include <string>
#include <string_view>

#include "core/job.hpp"

namespace rmgr::cli {

std::string absolute_path(std::string_view path, std::string_view directory);
bool same_file(const std::string& one, const std::string& other);

// Each throws an error that names the file, the cause and the remedy.
void check_directory(const std::string& path);
void check_input_and_logs(const JobSpec& spec, const std::string& program_path);

}  // namespace rmgr::cli
