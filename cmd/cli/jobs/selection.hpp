// Works out which instance and which jobs a command line means.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/options/job_ids.hpp"
#include "cmd/cli/command.hpp"
#include "cmd/client/client.hpp"
#include "core/job/record.hpp"

namespace rmgr::cli {

Instance chosen_instance(const Arguments& arguments);

// Returns the value of an option such as --last, which must be a whole number.
std::optional<std::int64_t> count_option(const Arguments& arguments, std::string_view name);
// Returns the deadline of --timeout, counted from now.
Deadline chosen_deadline(const Arguments& arguments);

// Returns the filters, such as --name and --state, followed by a command's own options.
std::vector<Option> with_filters(std::string_view help_for_all, std::initializer_list<Option> own);
// Returns the jobs that the filters and the operands choose.
Selector chosen_jobs(const Arguments& arguments);

// Does the same, but throws a usage error if there are neither ids nor filters.
Selector required_jobs(const Arguments& arguments);
// Returns whether the arguments name one job or one task, and nothing else.
bool names_one(const Arguments& arguments, const Selector& select);

}  // namespace rmgr::cli
