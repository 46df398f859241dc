// Reads the options that a script has for sbatch.
#pragma once

#include "cmd/compat/slurm/options.hpp"

namespace rmgr::compat::slurm {

// Returns the offset of the first command, or else the size of the text.
std::size_t first_command(std::string_view text);
// Reads up to the first command. With `others` it also reads #PBS and #BSUB lines, which #SBATCH
// overrides.
void read_directives(const Script& script, Options& options, bool others);

}  // namespace rmgr::compat::slurm
