#pragma once

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

// `rmgr setup links DIR [DIALECT...]`.
int set_up_links(const Arguments& arguments);

}  // namespace rmgr::cli
