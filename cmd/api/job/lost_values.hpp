// Refuses an array whose tasks would run, but not with the values that the user meant.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cmd/api/options/job_options.hpp"
#include "cmd/api/rows/rows.hpp"

namespace rmgr {

// `environment` gives the job's variables, and is called only if they matter.
void check_no_value_is_lost(const JobOptions& options, const TaskRows& rows,
                            const std::function<std::vector<std::string>()>& environment);

}  // namespace rmgr
