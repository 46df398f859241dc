#include "exec/process/identity.hpp"

#include <unistd.h>

#include "core/base/text.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/polling.hpp"

namespace rmgr {

std::string boot_id() {
    static const std::string id = [] {
        const auto text = read_file("/proc/sys/kernel/random/boot_id");
        if (!text)
            throw system_failure("cannot read the boot id", errno, "check that /proc is mounted");
        return std::string{trim(*text)};
    }();
    return id;
}

std::optional<ProcessIdentity> identify(pid_t pid) {
    const auto process = find_process(pid);
    if (!process) return std::nullopt;
    return ProcessIdentity{boot_id(), pid, process->start_tick};
}

ProcessWatch watch_process(const ProcessIdentity& identity) {
    if (identity.boot != boot_id()) return {.gone = true};
    const auto pid = static_cast<pid_t>(identity.pid);
    UniqueFd pidfd = open_pidfd(pid);
    if (!pidfd) return {.gone = errno == ESRCH};
    // The identity is read after the pidfd is opened. Unless the pidfd is readable then, the pid
    // was not reused in between.
    const auto holder = identify(pid);
    if (is_readable(pidfd.get()) || (holder && holder != identity)) return {.gone = true};
    return holder ? ProcessWatch{.pidfd = std::move(pidfd)} : ProcessWatch{};
}

}  // namespace rmgr
