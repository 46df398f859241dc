// Describes a job's request, grant and limits in plain words. All returned text is printable.
#pragma once

#include <string>
#include <vector>

#include "core/job/record.hpp"

namespace rmgr::cli {

std::string request_text(const Request& request);
std::string grant_text(const Grant& grant);
// Returns text like `matlab=2, downloads=1`.
std::string use_text(const Counts& use);

// These return a line for each limit, each condition for starting, and each measure of efficiency.
std::vector<std::string> limit_lines(const JobRecord& job);
std::vector<std::string> rule_lines(const JobRecord& job);
std::vector<std::string> efficiency_lines(const JobRecord& job);

}  // namespace rmgr::cli
