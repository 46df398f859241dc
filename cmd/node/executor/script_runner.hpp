// The script runner runs the submitted copy of a script whose interpreter has no prelude (see
// core/launch/script_prelude.hpp).
#pragma once

#include <span>
#include <string>

namespace rmgr {

// The arguments are the job's own folder, and then the words of a ScriptInvocation with the rest
// of the command. If the file still has the text of the copy, the command runs as it was given.
int script_runner_main(std::span<const std::string> arguments);

// Returns the script that a job's first process is given on a descriptor, and closes that
// descriptor.
std::string take_script_text();

}  // namespace rmgr
