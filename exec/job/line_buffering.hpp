// Makes a program that uses C's stdio write each line to its log at once, as `stdbuf -oL` does.
#pragma once

#include <vector>

#include "core/launch/launch.hpp"

namespace rmgr {

// Returns the NAME=VALUE entries to add. There are none unless the command is awk or a compiled
// program that starts no other, because its children would inherit them: a pipeline would be slow,
// and a container would lack the library. Output to a named log may be bulk data, so it is exempt.
std::vector<const char*> line_buffering_variables(const Launch& launch);

}  // namespace rmgr
