// Recognises a process again after a restart of rmgr or of the machine.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "core/job/attempt.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

std::string boot_id();

std::optional<ProcessIdentity> identify(pid_t pid);

struct ProcessWatch {
    bool gone = false;
    UniqueFd pidfd;  // readable once it has ended; empty if it is gone or cannot be watched
};
ProcessWatch watch_process(const ProcessIdentity& identity);

}  // namespace rmgr
