// Refuses an array whose tasks would run, but not with the values that the user meant.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cmd/cli/rows/rows.hpp"
#include "cmd/cli/submit/job_options.hpp"

namespace rmgr::cli {

// `environment` gives the job's variables, and is called only if they matter.
void check_no_value_is_lost(const JobOptions& options, const Rows& rows,
                            const std::function<std::vector<std::string>()>& environment);

}  // namespace rmgr::cli
