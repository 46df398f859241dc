// Lets `rmgr submit` accept a file that was written for another system.
#pragma once

#include <optional>

#include "cmd/cli/command.hpp"

namespace rmgr::compat {

// Submits the file, and returns the exit code. It returns nothing for a program, or for a script in
// our own dialect. --dialect decides which it is, or else the file's content.
std::optional<int> submit_foreign_file(const Arguments& arguments);

}  // namespace rmgr::compat
