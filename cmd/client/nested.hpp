// Finds the instance that runs inside a job.
#pragma once

#include "cmd/api/instance/instance.hpp"
#include "core/messages/nested.hpp"

namespace rmgr {

// A job path is `12`, `12.3` for a task, or `12:5` for job 5 of the instance in job 12.
bool is_job_path(std::string_view text);
// Works like `find_local_instance`, but `option` may also be a job path.
Instance find_instance(const std::optional<std::string>& option);
// These throw if there is no such instance, or if it belongs to another user.
Instance instance_in_job(Instance outer, std::string_view path);
Instance instance_in_job(const Instance& outer, const message::NestedInstance& nest);

}  // namespace rmgr
