// `rmgr setup system`.
#pragma once

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

// Each step looks at what is there first, so a second run changes nothing.
int set_up_system(const Arguments& arguments);

}  // namespace rmgr::cli
