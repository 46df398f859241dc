// Runs the copy of a script whose interpreter has no prelude (core/launch/script_prelude.hpp).
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rmgr {

// The arguments are the job's own folder, and then the words of a ScriptInvocation with the rest
// of the command. If the file still has the text of the copy, the command runs as it was given.
int script_runner_main(std::span<const std::string> arguments);

// The text that this process was given as a job's first one. The descriptor is closed.
std::string take_script_text();

}  // namespace rmgr
