// `#RM` lines: options that a script carries in its leading comments.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/cli/command.hpp"

namespace rmgr::cli {

// Passes the options of each directive to `take`, in order, and returns warnings. Any error,
// including one from `take`, is thrown with the file and the line before it.
std::vector<std::string> read_directives(std::string_view script, std::string_view file,
                                         const std::vector<Option>& allowed,
                                         const std::function<void(const Arguments&)>& take,
                                         bool warns_of_others = true);

// `#RM`, `#SBATCH` or `#$`, if such a line comes before the script's first command.
std::optional<std::string_view> first_directive_marker(std::string_view script);

}  // namespace rmgr::cli
