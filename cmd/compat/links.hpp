// `rmgr setup links`, which makes other systems' commands available under their own names.
#pragma once

#include "cmd/cli/command.hpp"

namespace rmgr::compat {

cli::Command links_subcommand();

}  // namespace rmgr::compat
