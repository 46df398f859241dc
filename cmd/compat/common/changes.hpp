// Changes the jobs and tasks that another system's command names.
#pragma once

#include "cmd/client/client.hpp"
#include "core/job/numbering.hpp"

namespace rmgr::compat {

// Adds these tasks of the job to the selector, or the whole job if none are given. Returns false if
// the job has none of them.
bool add_to(Selector& select, const JobRecord& job, const std::optional<Numbering>& tasks = {});
// Sorts and merges the ids and ranges that `add_to` has collected.
Selector normalized(Selector select);

// Does nothing if `request` names no job.
message::Changed change(Client& client, message::Change request);

// Throws if a filter of a command that changes jobs is empty. An empty filter matches everything,
// so an unset variable in a script would otherwise select all jobs.
void refuse_empty_filter(std::string_view list, const std::string& what);

}  // namespace rmgr::compat
