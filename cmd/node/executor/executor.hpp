#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rmgr {

// `arguments` are the spool folder, and its name there. messages.hpp has its descriptors.
int executor_main(std::span<const std::string> arguments);

}  // namespace rmgr
