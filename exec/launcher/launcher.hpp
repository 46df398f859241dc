// The only process of a shared instance that keeps root. This folder holds all the code that it and
// its children run, and uses nothing else of rmgr's. docs/reference/security.md has its promises.
#pragma once

#include "exec/launcher/cgroups.hpp"
#include "exec/launcher/identity.hpp"

namespace rmgr::launcher {

struct Settings {
    Allowed allowed;
    Cgroups cgroups;
};

// For a process just forked. Each packet on `socket` is one byte with one descriptor, on which a
// new keeper then serves. It keeps `lock` open, and exits when the socket closes; keepers live on.
[[noreturn]] void serve(int socket, int lock, const Settings& settings) noexcept;

}  // namespace rmgr::launcher
