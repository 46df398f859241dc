// Implements `srun` inside a job, which runs tasks on the CPUs that the job already has.
#pragma once

#include "cmd/compat/common/job_start.hpp"
#include "cmd/compat/slurm/options.hpp"

namespace rmgr::compat::slurm {

// This variable names a file whose length counts the job's steps, and whose locks are their CPUs.
constexpr const char* steps_variable = "RM_STEPS";

struct StepShape {
    std::int64_t id = 0;
    Words nodes;
    std::int64_t tasks = 1;
};
void set_step_variables(JobStart& start, const StepShape& step);

// Redirects our input, output and errors to the patterns that are not empty. `of_a_task` chooses
// the patterns that differ between tasks, or else the others.
void redirect(const JobStart& start, const std::array<std::string, 3>& patterns, bool of_a_task);

int run_step_in_job(const Options& options, const Words& command);

}  // namespace rmgr::compat::slurm
