#include "exec/process/tree_activity.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

constexpr std::size_t max_trees = 1000;
constexpr std::size_t longest_command = 80;

std::string file_of(pid_t pid, std::string_view name) {
    return read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

std::string command_of(pid_t pid) {
    std::string line = file_of(pid, "cmdline");
    std::ranges::replace(line, '\0', ' ');
    line = trim(line).empty() ? file_of(pid, "comm") : line;
    const std::string_view text = trim(line);
    return std::string{text.substr(0, longest_command)} +
           (text.size() > longest_command ? "..." : "");
}

Duration age_of(const Process& process) {
    return boot_time() -
           Duration{std::chrono::seconds{process.start_tick}} / ::sysconf(_SC_CLK_TCK);
}

std::optional<Duration> sleep_length_of(pid_t pid) try {
    const std::string command = command_of(pid);
    const std::string length = command.substr(command.find(' ') + 1);
    return parse_duration(length.find_first_of("smhd") == std::string::npos ? length + 's'
                                                                            : length);
} catch (const Error&) {
    return std::nullopt;
}

bool has_executed(pid_t pid) {
    constexpr std::int64_t forked_without_exec = 0x40;  // PF_FORKNOEXEC
    constexpr std::size_t flags_field = 7;
    const std::string stat = file_of(pid, "stat");
    const auto fields = split(std::string_view{stat}.substr(stat.rfind(')') + 1), ' ');
    return fields.size() > flags_field &&
           (parse_integer(fields[flags_field]).value_or(0) & forked_without_exec) == 0;
}

std::optional<Bytes> unread_input_of(const Process& process, std::int64_t jobs_input) {
    const std::string path = fmt::format("/proc/{}/fd/0", process.pid);
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || std::cmp_equal(status.st_ino, jobs_input))
        return std::nullopt;
    // After `&` the input is /dev/null, unless the script gave it a file to work through.
    if (S_ISREG(status.st_mode) && process.in_background) {
        const auto position = keyed_number(file_of(process.pid, "fdinfo/0"), "pos:");
        return std::max<Bytes>(status.st_size - position.value_or(0), 0);
    }
    if (!S_ISFIFO(status.st_mode)) return std::nullopt;
    const UniqueFd pipe{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    int count = 0;
    ::ioctl(pipe.get(), FIONREAD, &count);
    return count;
}

// The main thread of a busy program often only waits for the others.
bool has_runnable_thread(const Process& process) {
    if (process.runnable || process.threads < 2) return process.runnable;
    const std::string threads = fmt::format("/proc/{}/task", process.pid);
    return std::ranges::any_of(subfolders_of(threads), [&](const std::string& thread) {
        return read_file(fmt::format("{}/{}/stat", threads, thread)).value_or("").find(") R ") !=
               std::string::npos;
    });
}

}  // namespace

std::vector<TreeActivity> activity_of(const ActivityQuery& query, pid_t session) {
    std::vector<TreeActivity> trees;
    std::vector<pid_t> youngest;
    std::map<pid_t, std::size_t> tree_of;
    for (const std::int64_t pid : query.pids) {
        const auto process = find_process(static_cast<pid_t>(pid));
        if (!process || pid == session) continue;
        const bool sleeps = file_of(process->pid, "comm") == "sleep\n";
        const auto parents = tree_of.find(process->parent);
        const bool is_root = parents == tree_of.end();
        const std::size_t index = is_root ? trees.size() : parents->second;
        if (index == max_trees) continue;
        if (is_root) {
            trees.push_back({.pid = process->pid,
                             .age = age_of(*process),
                             .own_session = process->session != session,
                             .in_background = process->in_background,
                             .unread = unread_input_of(*process, query.input)});
            youngest.emplace_back();
        }
        tree_of[process->pid] = index;
        youngest[index] = process->pid;
        TreeActivity& tree = trees[index];
        tree.runnable = tree.runnable || has_runnable_thread(*process);
        tree.has_executed = tree.has_executed || has_executed(process->pid);
        tree.polls = tree.polls || sleeps;
        tree.only_sleeps = is_root && sleeps;
        if (sleeps) {
            tree.sleep_length = sleep_length_of(process->pid);
            tree.sleep_age = age_of(*process);
        }
        tree.cpu += process->cpu;
        tree.written += keyed_number(file_of(process->pid, "io"), "wchar:").value_or(0);
    }
    for (std::size_t index = 0; index < trees.size(); ++index)
        trees[index].command = command_of(youngest[index]);
    return trees;
}

}  // namespace rmgr
