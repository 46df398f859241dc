// Prints a listing of jobs as a table, as JSON or as CSV.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "cmd/cli/command.hpp"
#include "cmd/cli/output/table.hpp"
#include "cmd/client/client.hpp"
#include "cmd/client/records.hpp"

namespace rmgr::cli {

// --tasks, --json and --csv come after a command's own options.
std::vector<Option> with_listing_options(std::vector<Option> options);

// False if there was no row. On a shared instance, USER is put after the first column, and in a
// pool NODE before STATE.
bool print_as_table(Client& client, const message::List& request, Most most,
                    std::vector<Column> columns,
                    const std::function<std::vector<Cell>(const JobRecord&)>& row_of);
// As JSON or CSV. False, with nothing done, if the arguments ask for neither.
bool print_as_data(Client& client, const message::List& request, Most most,
                   const Arguments& arguments);

}  // namespace rmgr::cli
