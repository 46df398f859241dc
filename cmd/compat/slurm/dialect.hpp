// The entry points and constants of the Slurm dialect.
#pragma once

#include "cmd/compat/common/job_start.hpp"
#include "cmd/compat/common/translation.hpp"

namespace rmgr::compat::slurm {

constexpr std::string_view dialect = "slurm";
// Clients choose their options by the version, so we report the one that our output is tested
// against.
constexpr std::string_view version_line = "slurm 22.05.8 (rmgr)\n";

std::optional<std::size_t> first_directive(std::string_view text);
Translation translate_script(TargetInstance& target, const Script& script, const Words& command);
void start(JobStart& start);

// Runs one task of `srun`: it sets the variables, opens the files and executes the program.
int task_main(std::span<const std::string> arguments);

}  // namespace rmgr::compat::slurm
