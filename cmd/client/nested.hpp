// Finding the instance that runs inside a job.
#pragma once

#include "cmd/api/instance/instance.hpp"
#include "core/messages/nested.hpp"

namespace rmgr {

// `12`, `12.3` for a task, or `12:5` for job 5 of the instance in job 12.
bool is_job_path(std::string_view text);
// As find_local_instance, but `option` may also be a job path.
Instance find_instance(const std::optional<std::string>& option);
// These throw if there is none, or it is another user's.
Instance instance_in_job(Instance outer, std::string_view path);
Instance instance_in_job(const Instance& outer, const message::NestedInstance& nest);

}  // namespace rmgr
