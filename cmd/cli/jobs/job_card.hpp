#pragma once

#include <string>
#include <vector>

#include "cmd/cli/output/print.hpp"
#include "core/job/record.hpp"

namespace rmgr::cli {

// All about one job or task, for a person. Reads a failed one's last error lines from its log.
std::string job_card(const JobRecord& job, const Screen& screen,
                     const std::vector<std::string>& unenforced);

}  // namespace rmgr::cli
