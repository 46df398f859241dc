// The starter: the first program of a job from another system. It prepares the script and the
// variables on the node, and then replaces itself with the job's command.
#pragma once

#include <span>
#include <string>

namespace rmgr::compat {

int starter_main(std::span<const std::string> arguments);

}  // namespace rmgr::compat
