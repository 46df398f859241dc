// `srun` inside a job: tasks on the CPUs that the job already has.
#pragma once

#include "cmd/compat/slurm/options.hpp"
#include "cmd/compat/start.hpp"

namespace rmgr::compat::slurm {

// Names a file whose length counts the job's steps, and whose locks say which CPUs they hold.
constexpr const char* steps_variable = "RM_STEPS";

struct StepShape {
    std::int64_t id = 0;
    Words nodes;
    std::int64_t tasks = 1;
};
void set_step_variables(Start& start, const StepShape& step);

// Opens the patterns for input, output and errors as our own streams: either those that differ from
// task to task, or the others. One that is empty is left alone.
void redirect(const Start& start, const std::array<std::string, 3>& patterns, bool of_a_task);

int run_step_in_job(const Options& options, const Words& command);

}  // namespace rmgr::compat::slurm
