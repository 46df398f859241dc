#pragma once

#include <string_view>

namespace rmgr {

std::string_view version();

}  // namespace rmgr
