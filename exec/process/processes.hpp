// Finding and signalling processes that are not our direct children.
#pragma once

#include <sys/types.h>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/units.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// The name of a process that passes signals on to the ranks that it has started.
constexpr const char* step_controller_name = "rmgr-launch";

// A pid may be given out again, but not together with its start time.
struct Process {
    pid_t pid = 0;
    pid_t parent = 0;
    std::int64_t start_tick = 0;
    Duration cpu{};         // with that of the children that it has waited for
    bool stopped = false;   // by a signal
    bool runnable = false;  // it runs, or waits for a CPU or a disk
    pid_t session = 0;
    std::int64_t threads = 1;
    bool in_background = false;  // it ignores INT and QUIT, as a script's `&` makes it do

    [[nodiscard]] bool same_as(const Process& other) const {
        return pid == other.pid && start_tick == other.start_tick;
    }
};

std::optional<Process> find_process(pid_t pid);
// Parents come before their children.
std::vector<Process> descendants_of(pid_t ancestor);

struct Resident {
    Bytes anonymous = 0;
    Bytes shared = 0;
    Bytes files = 0;
};
Resident resident_memory_of(pid_t pid);

// Readable once the process has ended. Empty on failure, with the cause in errno.
UniqueFd open_pidfd(pid_t pid);

// Goes through a pidfd, and does nothing if the pid has passed to another process.
void send_signal(const Process& process, int signal);
void send_signal(int pidfd, int signal);

// Tells the processes of one attempt from all others by the variables that rmgr gave it. Empty for
// an environment without them.
std::string mark_of(const std::vector<std::string>& environment);
// The living processes that were started with that mark, and their descendants.
std::vector<Process> processes_marked(const std::string& mark);

}  // namespace rmgr
