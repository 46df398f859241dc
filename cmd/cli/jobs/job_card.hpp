// Lists a job's properties, for `show` and `submit --dry-run`.
#pragma once

#include <string>
#include <vector>

#include "cmd/cli/output/print.hpp"
#include "core/job/record.hpp"

namespace rmgr::cli {

// For a failed job or task, this also reads the last error lines from its log.
std::string job_card(const JobRecord& job, const Screen& screen,
                     const std::vector<std::string>& unenforced);

}  // namespace rmgr::cli
