#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rmgr::cli {

// For the build: writes rmgr.1 and every rmgr-COMMAND.1 into the folder that follows.
int manual_main(std::span<const std::string> arguments);

}  // namespace rmgr::cli
