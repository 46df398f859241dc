// The `web` command, which starts the server or prints its token.
#pragma once

#include "cmd/cli/command.hpp"

namespace rmgr::web {

cli::Command web_command();

}  // namespace rmgr::web
