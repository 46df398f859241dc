// The options that a script carries for sbatch.
#pragma once

#include "cmd/compat/slurm/options.hpp"

namespace rmgr::compat::slurm {

// Where it starts in the text, or else the end.
std::size_t first_command(std::string_view text);
// Up to its first command. With `others`, #PBS and #BSUB lines too, which count for less.
void read_directives(const Script& script, Options& options, bool others);

}  // namespace rmgr::compat::slurm
