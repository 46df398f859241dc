// Finds this machine's folder below `~/.local/state/rmgr`. No single key identifies a machine:
// machines may share a home, a host name can change, and clones have the same /etc/machine-id. A
// folder keeps the host's first name, and its file `machine` describes the machine that owns it.
#pragma once

#include <string>

namespace rmgr {

// Returns the folder below `parent`, which may not exist yet. An existing one is marked as ours.
std::string find_machine_folder(const std::string& parent);
// Writes the folder's file `machine`, and ignores a failure.
void mark_machine_folder(const std::string& folder);

}  // namespace rmgr
