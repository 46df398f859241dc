// Translates the options of sbatch and srun into a job.
#pragma once

#include "cmd/compat/common/translation.hpp"
#include "cmd/compat/slurm/options.hpp"

namespace rmgr::compat::slurm {

Options sbatch_options();
Options srun_options();

// Translates everything except the command and the logs.
Translation translate_job(TargetInstance& target, const Options& options);
void translate_size(Translation& job, const Options& options);
void translate_dependencies(Translation& job, std::string_view text);
// Translates one of Slurm's file name patterns into ours.
std::string path_for(std::string_view pattern, const JobSpec& spec);

// The command line overrides the environment, which overrides the script's directives.
Options options_for(const Script& script, const Options& command_line);
Translation translate_batch(TargetInstance& target, const Script& script, const Words& command,
                            const Options& options);

}  // namespace rmgr::compat::slurm
