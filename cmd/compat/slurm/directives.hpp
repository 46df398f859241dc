// The options that a script carries for sbatch.
#pragma once

#include "cmd/compat/slurm/options.hpp"

namespace rmgr::compat::slurm {

// Up to its first command. With `others`, #PBS and #BSUB lines too, which count for less.
void read_directives(const Script& script, Options& options, bool others);

}  // namespace rmgr::compat::slurm
