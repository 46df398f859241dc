// Changes the jobs and tasks that another system's command names.
#pragma once

#include "cmd/client/client.hpp"
#include "core/job/numbering.hpp"

namespace rmgr::compat {

// Adds these tasks of the job to the selector, or the whole job if none are given. Returns false if
// the job has none of them.
bool add_to(Selector& select, const JobRecord& job, const std::optional<Numbering>& tasks = {});
// Sorts and merges the ids and ranges that `add_to` has collected.
Selector settled(Selector select);

// Does nothing if `request` names no job.
message::Changed change(Client& client, message::Change request);

}  // namespace rmgr::compat
