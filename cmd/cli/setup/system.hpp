// `rmgr setup system`, which installs or removes the shared instance.
#pragma once

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

// Each step first checks what already exists, so a second run changes nothing.
int set_up_system(const Arguments& arguments);

}  // namespace rmgr::cli
