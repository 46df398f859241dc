// Which queue and account a new job gets, and which limits its queue sets.
#pragma once

#include "core/control/context/user.hpp"
#include "core/job/job.hpp"
#include "core/policy/settings.hpp"
#include "core/pool/pool.hpp"

namespace rmgr::control {

const QueueSettings& queue_of(const JobSpec& spec, const Policies& policies);

// Fills in the queue, the account, and the queue's defaults. Throws if the user may not use them.
void assign_queue(JobSpec& spec, const User& user, const Policies& policies);
// Both throw if the job's queue could never run the request.
void check_time(const Request& request, const JobSpec& spec, const Policies& policies);
void check_size(const Request& request, const JobSpec& spec, const Policies& policies,
                const Pool& pool);

}  // namespace rmgr::control
