// Which instance and which jobs a command line means.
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

// The value of an option such as --limit.
std::optional<std::int64_t> count_option(const Arguments& arguments, std::string_view name);
// From --timeout, counted from now.
Deadline chosen_deadline(const Arguments& arguments);

// --name, --state, --user, --queue and --all, followed by a command's own options.
std::vector<Option> with_filters(std::string_view help_for_all, std::initializer_list<Option> own);
// From the filters, and the operands as ids.
Selector chosen_jobs(const Arguments& arguments);

// The jobs that the arguments choose. Throws a usage error if they have neither ids nor filters.
Selector required_jobs(const Arguments& arguments);
// Whether they name one job or one task, and nothing else.
bool names_one(const Arguments& arguments, const Selector& select);

}  // namespace rmgr::cli
