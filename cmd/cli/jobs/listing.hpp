// Fetches listings of any length, a page at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "cmd/cli/command.hpp"
#include "cmd/cli/output/table.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

// --tasks, --json and --csv come after a command's own options.
std::vector<Option> with_listing_options(std::vector<Option> options);

// The jobs that the arguments choose. Throws a usage error if they have neither ids nor filters.
Selector required_jobs(const Arguments& arguments);
// Whether they name one job or one task, and nothing else.
bool names_one(const Arguments& arguments, const Selector& select);

// Task `task` of a job, or else the job as a whole.
JobRecord fetch_record(Client& client, JobId id, std::optional<TaskId> task);
Selector selector_for(JobId id, std::optional<TaskId> task);

// Each of these lists the first `most` of the request, or else all of it.
using Most = std::optional<std::int64_t>;
// `visit` may use the client.
void for_each_record(Client& client, message::List request, Most most,
                     const std::function<void(JobRecord&)>& visit);
// The records have only what brief.hpp carries. `visit` must not use the client.
void for_each_brief(Client& client, message::List request, Most most,
                    const std::function<void(const JobRecord&)>& visit);

// False if there was no row. On a shared instance, USER is put after the first column, and in a
// pool NODE before STATE.
bool print_as_table(Client& client, const message::List& request, Most most,
                    std::vector<Column> columns,
                    const std::function<std::vector<Cell>(const JobRecord&)>& row_of);
// As JSON or CSV. False, with nothing done, if the arguments ask for neither.
bool print_as_data(Client& client, const message::List& request, Most most,
                   const Arguments& arguments);

}  // namespace rmgr::cli
