// Gives a job with --after-each the values of the tasks that it follows.
#pragma once

#include <optional>

#include "cmd/api/rows/rows.hpp"
#include "cmd/client/client.hpp"

namespace rmgr::cli {

// Whether the job follows an array task by task, has no values of its own, and has braces that
// might name the parent's columns.
bool may_use_parents_rows(const JobSpec& spec);
// If the job names such a column, this gives its tasks the parent's numbers and returns their
// values.
std::optional<TaskRows> take_parents_rows(JobSpec& spec, Client& client);

// Gives each task the number of the parent's task with the same values. Throws if there is no such
// order.
void pair_with_parents(JobSpec& spec, TaskRows& rows, Client& client);

}  // namespace rmgr::cli
