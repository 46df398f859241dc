// Names a job after the script or program that does its work.
#pragma once

#include <span>
#include <string>

namespace rmgr {

// Looks past interpreters, launchers such as `env` and `conda run`, and the commands that only
// prepare a shell line, such as `cd`. Other users can see a job's name but not its arguments, so
// where it is unclear which word is the script, the name is the interpreter's.
std::string default_job_name(std::span<const std::string> command);

}  // namespace rmgr
