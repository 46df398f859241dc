#pragma once

#include "cmd/compat/start.hpp"
#include "cmd/compat/translation.hpp"

namespace rmgr::compat::slurm {

constexpr std::string_view dialect = "slurm";
// Clients choose what to ask by it. It is that of the Slurm whose outputs ours are tested against.
constexpr std::string_view version_line = "slurm 22.05.8 (rmgr)\n";

std::optional<std::size_t> first_directive(std::string_view text);
Translation translate_script(Venue& venue, const Script& script, const Words& command);
void start(Start& start);

// One task of `srun`: sets its variables and opens its files, then becomes its program.
int task_main(std::span<const std::string> arguments);

}  // namespace rmgr::compat::slurm
