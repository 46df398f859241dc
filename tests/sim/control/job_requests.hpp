// What users ask for: new jobs, changes to them, waits and reports.
#pragma once

#include "core/messages/operations.hpp"
#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

// submissions.cpp
JobSpec random_job(World& world);
message::Submit new_submit(World& world, JobSpec job);
void submit_job(World& world);
void submit_rows(World& world);
void submit_many(World& world);
void run_job(World& world);

// job_requests.cpp
// Returns an id that most likely belongs to a recent job.
JobId any_job(World& world);
void change_jobs(World& world);
void prune_jobs(World& world);
void wait_for_jobs(World& world);
// The client exits when the wait is over.
void send_wait(FakeClient& client, const message::Wait& request);
void ask_for_report(World& world);

}  // namespace rmgr::sim
