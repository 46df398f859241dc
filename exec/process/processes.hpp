// Finds and signals processes that are not our direct children.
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

// This is the process name of `rmgr launch`, which forwards signals to its ranks.
constexpr const char* step_controller_name = "rmgr-launch";

// A pid may be reused, so a process is identified by its pid together with its start time.
struct Process {
    pid_t pid = 0;
    pid_t parent = 0;
    std::int64_t start_tick = 0;
    Duration cpu{};         // including the children that it has waited for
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

// The descriptor is readable once the process has ended. It is empty on failure, with the cause in
// errno.
UniqueFd open_pidfd(pid_t pid);

// Signals through a pidfd, and does nothing if another process has reused the pid.
void send_signal(const Process& process, int signal);
void send_signal(int pidfd, int signal);

// A mark identifies the processes of one attempt by the variables that rmgr gave it. It is empty
// for an environment without them.
std::string mark_of(const std::vector<std::string>& environment);
// Returns the running processes that were started with that mark, and their descendants.
std::vector<Process> processes_marked(const std::string& mark);

}  // namespace rmgr
