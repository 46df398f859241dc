// Runs another program and captures its output.
#pragma once

#include <string>
#include <vector>

#include "core/base/units.hpp"

namespace rmgr {

// Unless the program exits with 0 in time, this throws an Error with its last lines of errors.
std::string output_of(const std::vector<std::string>& command, std::string_view input,
                      const std::vector<std::string>& environment, Duration timeout);

}  // namespace rmgr
