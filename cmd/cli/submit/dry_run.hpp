// What --dry-run prints.
#pragma once

#include "cmd/cli/output/print.hpp"
#include "cmd/cli/submit/submission.hpp"

namespace rmgr::cli {

// Asks the broker what it would make of the job. An array then has its task numbers.
JobRecord preview(Client& client, Submission& submission);

// A job object for each task.
void list_tasks(const Submission& submission, const JobRecord& whole, JsonList& list);
// A line for each task, or on a terminal for the first and the last few.
void print_commands(const Submission& submission, const Screen& screen);

// Prints the job that it would make, as a card or as a list of tasks in JSON.
void describe(Client& client, Submission submission, bool json);

}  // namespace rmgr::cli
