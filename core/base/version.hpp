// The version of rmgr, which the build sets.
#pragma once

#include <string_view>

namespace rmgr {

std::string_view version();

}  // namespace rmgr
