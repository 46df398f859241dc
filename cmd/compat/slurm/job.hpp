// From the options of sbatch and srun to a job.
#pragma once

#include "cmd/compat/slurm/options.hpp"
#include "cmd/compat/translation.hpp"

namespace rmgr::compat::slurm {

Options sbatch_options();
Options srun_options();

// All but its command and its logs.
Translation translate_job(Venue& venue, const Options& options);
void translate_size(Translation& job, const Options& options);
void translate_dependencies(Translation& job, std::string_view text);
// A pattern of Slurm's as one of ours.
std::string path_for(std::string_view pattern, const JobSpec& spec);

// `command_line` counts over the environment, and that over the script's directives.
Options options_for(const Script& script, const Options& command_line);
Translation translate_batch(Venue& venue, const Script& script, const Words& command,
                            const Options& options);

}  // namespace rmgr::compat::slurm
