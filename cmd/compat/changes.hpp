// Changes the jobs and tasks that another system's command names.
#pragma once

#include "cmd/client/client.hpp"
#include "core/job/numbering.hpp"

namespace rmgr::compat {

// Adds those of these tasks that the job has, or the whole job if none are given. False if it has
// none of them.
bool add_to(Selector& select, const JobRecord& job, const std::optional<Numbering>& tasks = {});
// Puts what `add_to` gathered in order.
Selector settled(Selector select);

// Does nothing if `request` names no job.
message::Changed change(Client& client, message::Change request);

}  // namespace rmgr::compat
