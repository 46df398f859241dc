// The files that `setup system` writes.
#pragma once

#include <string>
#include <string_view>

#include "cmd/api/instance/system_options.hpp"

namespace rmgr::cli {

// Returns the initial config.toml, in which every setting is commented out.
std::string_view first_config();
std::string broker_unit_text(const std::string& program, SystemOptions options);
std::string jobs_unit_text(const SystemOptions& options);

}  // namespace rmgr::cli
