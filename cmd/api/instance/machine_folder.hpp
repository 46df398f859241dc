// Which folder below `~/.local/state/rmgr` is this machine's. Machines may share a home, a host
// name can change at any time, and clones have the same /etc/machine-id, so no one key is enough.
// A folder keeps the name that the host had at first, and its file `machine` describes its owner.
#pragma once

#include <string>

namespace rmgr {

// The folder below `parent`, which need not exist yet. An existing one is marked as ours.
std::string find_machine_folder(const std::string& parent);
// Writes its file `machine`, if that is possible.
void mark_machine_folder(const std::string& folder);

}  // namespace rmgr
