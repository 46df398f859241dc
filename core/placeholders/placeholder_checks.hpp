// Refuses a job that would run with a placeholder left in it, or without its values.
//
// Braces that look like a placeholder and are none are written twice, as in `{{word}}`. These
// functions take off one pair, so each may be applied to a job only once.
#pragma once

#include <string_view>
#include <vector>

#include "core/job/job.hpp"

namespace rmgr {

void check_command_placeholders(JobSpec& spec);
// This checks --input, --send, --fetch and the names of logs.
void check_file_placeholders(JobSpec& spec);

// For each of `parameter_names`, whether the program gets it: in its command or, if `in_logs`, at
// least in the name of a log.
std::vector<bool> used_parameters(const JobSpec& spec, bool in_logs);

}  // namespace rmgr
