// The files that `setup system` writes.
#pragma once

#include <string>
#include <string_view>

#include "cmd/api/instance/system_options.hpp"

namespace rmgr::cli {

// Every setting in it is a comment.
std::string_view first_config();
std::string broker_unit_text(const std::string& program, SystemOptions options);
std::string jobs_unit_text(const SystemOptions& options);

}  // namespace rmgr::cli
