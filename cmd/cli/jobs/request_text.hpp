// What a job asked for, what it was given and what limits it, in plain words. All is printable.
#pragma once

#include <string>
#include <vector>

#include "core/job/record.hpp"

namespace rmgr::cli {

std::string request_text(const Request& request);
std::string grant_text(const Grant& grant);
// `matlab=2, downloads=1`.
std::string use_text(const Counts& use);

// A line for each: limit; rule on when the job may start; measure of its efficiency.
std::vector<std::string> limit_lines(const JobRecord& job);
std::vector<std::string> rule_lines(const JobRecord& job);
std::vector<std::string> efficiency_lines(const JobRecord& job);

}  // namespace rmgr::cli
