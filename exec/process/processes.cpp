#include "exec/process/processes.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

std::optional<Process> find_named(std::string_view number) {
    const auto pid = parse_integer(number);
    return pid ? find_process(static_cast<pid_t>(*pid)) : std::nullopt;
}

// Reads the kernel's lists of children, or all of /proc on a kernel that was built without them.
class ProcessTable {
public:
    ProcessTable() {
        if (listed_) return;
        for (const std::string& name : subfolders_of("/proc")) {
            if (const auto process = find_named(name))
                scanned_[process->parent].push_back(*process);
        }
    }

    std::vector<Process> children_of(pid_t parent) {
        if (!listed_) return std::move(scanned_[parent]);
        std::vector<Process> children;
        const std::string threads = fmt::format("/proc/{}/task", parent);
        for (const std::string& thread : subfolders_of(threads)) {
            const auto list =
                read_file(fmt::format("{}/{}/children", threads, thread)).value_or("");
            for (const std::string_view number : words_of(list)) {
                if (const auto child = find_named(number)) children.push_back(*child);
            }
        }
        return children;
    }

private:
    bool listed_ = path_exists("/proc/thread-self/children");
    std::map<pid_t, std::vector<Process>> scanned_;
};

std::vector<std::string> environment_of(pid_t pid) {
    const std::string block = read_file(fmt::format("/proc/{}/environ", pid)).value_or("");
    const std::vector<std::string_view> entries = split(block, '\0');
    return {entries.begin(), entries.end()};
}

}  // namespace

std::optional<Process> find_process(pid_t pid) {
    // Fields are counted from the one after the name, because the name may hold spaces and
    // brackets.
    constexpr std::size_t parent_field = 1;
    constexpr std::size_t session_field = 3;
    constexpr std::size_t cpu_fields = 11;  // the first of four
    constexpr std::size_t threads_field = 17;
    constexpr std::size_t start_field = 19;
    constexpr std::size_t ignored_field = 30;
    constexpr std::int64_t keyboard_signals = (1 << (SIGINT - 1)) | (1 << (SIGQUIT - 1));
    const std::string stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
    const auto fields = words_of(std::string_view{stat}.substr(stat.rfind(')') + 1));
    if (fields.size() <= ignored_field) return std::nullopt;
    const auto number = [&](std::size_t field) { return parse_integer(fields[field]).value_or(0); };
    std::int64_t ticks = 0;
    for (std::size_t field = cpu_fields; field < cpu_fields + 4; ++field) ticks += number(field);
    return Process{pid,
                   static_cast<pid_t>(number(parent_field)),
                   number(start_field),
                   Duration{std::chrono::seconds{ticks}} / ::sysconf(_SC_CLK_TCK),
                   fields[0] == "T",
                   fields[0] == "R" || fields[0] == "D",
                   static_cast<pid_t>(number(session_field)),
                   number(threads_field),
                   (number(ignored_field) & keyboard_signals) == keyboard_signals};
}

Resident resident_memory_of(pid_t pid) {
    const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
    const auto size = [&](std::string_view label) -> Bytes {
        const std::size_t start = status.find(label);
        if (start == std::string::npos) return 0;
        const std::string_view rest = std::string_view{status}.substr(start + label.size());
        return parse_integer(trim(rest.substr(0, rest.find("kB")))).value_or(0) * kib;
    };
    return {size("\nRssAnon:\t"), size("\nRssShmem:\t"), size("\nRssFile:\t")};
}

std::vector<Process> descendants_of(pid_t ancestor) {
    ProcessTable table;
    std::vector<Process> found;
    const auto add_children = [&](pid_t parent) {
        for (const Process& child : table.children_of(parent)) {
            // If the parent is any other process, the pid was reused after it was listed.
            if (child.parent == parent || child.parent == ancestor) found.push_back(child);
        }
    };
    add_children(ancestor);
    for (std::size_t visited = 0; visited < found.size();) add_children(found[visited++].pid);
    return found;
}

// glibc 2.36 declares its wrappers for pidfds without C linkage.
UniqueFd open_pidfd(pid_t pid) {
    return UniqueFd{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))};
}

void send_signal(int pidfd, int signal) {
    ::syscall(SYS_pidfd_send_signal, pidfd, signal, nullptr, 0);
}

void send_signal(const Process& process, int signal) {
    const UniqueFd pidfd = open_pidfd(process.pid);
    if (!pidfd) return;
    const auto held = find_process(process.pid);
    if (held && held->same_as(process)) send_signal(pidfd.get(), signal);
}

std::string mark_of(const std::vector<std::string>& environment) {
    std::string values;
    for (const std::string_view name : {"RM_URI", "RM_JOB_ID", "RM_TASK_ID", "RM_ATTEMPT"}) {
        const auto value = find_variable(environment, name);
        if (!value) return {};
        values.append(*value) += '\n';
    }
    return fingerprint(values);
}

std::vector<Process> processes_marked(const std::string& mark) {
    std::vector<Process> found;
    if (mark.empty()) return found;
    for (const std::string& name : subfolders_of("/proc")) {
        const auto process = find_named(name);
        if (!process || mark_of(environment_of(process->pid)) != mark) continue;
        const std::vector<Process> descendants = descendants_of(process->pid);
        found.push_back(*process);
        found.insert(found.end(), descendants.begin(), descendants.end());
    }
    return found;
}

}  // namespace rmgr
