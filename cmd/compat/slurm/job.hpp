// Translates the options of sbatch and srun into a job.
#pragma once

#include "cmd/compat/slurm/options.hpp"
#include "cmd/compat/translation.hpp"

namespace rmgr::compat::slurm {

Options sbatch_options();
Options srun_options();

// Translates everything except the command and the logs.
Translation translate_job(Venue& venue, const Options& options);
void translate_size(Translation& job, const Options& options);
void translate_dependencies(Translation& job, std::string_view text);
// Translates one of Slurm's file name patterns into ours.
std::string path_for(std::string_view pattern, const JobSpec& spec);

// The command line overrides the environment, which overrides the script's directives.
Options options_for(const Script& script, const Options& command_line);
Translation translate_batch(Venue& venue, const Script& script, const Words& command,
                            const Options& options);

}  // namespace rmgr::compat::slurm
