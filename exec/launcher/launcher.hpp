// The launcher and its helpers are the only processes of a shared instance that keep root. This
// folder holds all of their code, and uses nothing else of rmgr's. See docs/reference/security.md.
#pragma once

#include "exec/launcher/cgroups.hpp"
#include "exec/launcher/identity.hpp"

namespace rmgr::launcher {

struct Settings {
    Allowed allowed;
    Cgroups cgroups;
};

// Call this in a newly forked process. Each packet on `socket` is one byte with one descriptor, on
// which a new helper then serves. It keeps `lock` open, and exits when the socket closes. The
// helpers keep running.
[[noreturn]] void serve(int socket, int lock, const Settings& settings) noexcept;

}  // namespace rmgr::launcher
