// Prints the result of --dry-run.
#pragma once

#include "cmd/cli/output/print.hpp"
#include "cmd/cli/submit/submission.hpp"

namespace rmgr::cli {

// Asks the broker for the record that the job would have, and fills in the task numbers of an
// array.
JobRecord preview(Client& client, PreparedJob& submission);

// Prints a JSON object for each task.
void list_tasks(const PreparedJob& submission, const JobRecord& whole, JsonList& list);
// Prints a line for each task, or on a terminal for the first and the last few.
void print_commands(const PreparedJob& submission, const Screen& screen);

// Prints the job as `show` would, or as a list of tasks in JSON.
void describe(Client& client, PreparedJob submission, bool json);

}  // namespace rmgr::cli
