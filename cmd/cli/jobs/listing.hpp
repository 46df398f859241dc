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

// Adds --tasks, --json and --csv after a command's own options.
std::vector<Option> with_listing_options(std::vector<Option> options);

// Returns false if there was no row. On a shared instance it adds USER after the first column, and
// in a pool it adds NODE before STATE.
bool print_as_table(Client& client, const message::List& request, Most most,
                    std::vector<Column> columns,
                    const std::function<std::vector<Cell>(const JobRecord&)>& row_of);
// Prints JSON or CSV. If the arguments ask for neither, it does nothing and returns false.
bool print_as_data(Client& client, const message::List& request, Most most,
                   const Arguments& arguments);

}  // namespace rmgr::cli
