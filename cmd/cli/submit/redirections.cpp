#include "cmd/cli/submit/redirections.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cmd/api/instance/paths.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/launch/script.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

// These shells redirect their own input for a loop. Fish and csh do not, so a loop cannot be told
// from a single command there.
constexpr auto shells = name_list("bash", "sh", "dash", "ash", "zsh", "ksh", "ksh93", "mksh");
// A shell keeps its input on such a descriptor while a built-in command has another one.
constexpr int first_saved_descriptor = 10;
constexpr int longest_wait_for_writer_ms = 5000;

std::string link_target(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::read_symlink(path, ignored);
}

bool is_shell(pid_t pid) {
    const std::string program = link_target(fmt::format("/proc/{}/exe", pid));
    const std::string_view name = last_name_of(program);
    // The name may be followed by a version, or by " (deleted)".
    return std::ranges::count(shells, name.substr(0, name.find_first_of("- "))) > 0;
}

// Whether `input` is the standard input of this process, or has been set aside for a moment.
bool has_as_input(pid_t pid, const struct stat& input) {
    const std::string folder = fmt::format("/proc/{}/fd/", pid);
    const auto is_input = [&](const std::string& descriptor) {
        struct stat status{};
        return ::stat((folder + descriptor).c_str(), &status) == 0 &&
               status.st_dev == input.st_dev && status.st_ino == input.st_ino;
    };
    const auto is_saved_input = [&](const std::string& descriptor) {
        return parse_integer(descriptor) >= first_saved_descriptor && is_input(descriptor);
    };
    // A shell may put its input back while the other descriptors are read.
    return is_input("0") ||
           (is_shell(pid) && std::ranges::any_of(entries_of(folder), is_saved_input)) ||
           is_input("0");
}

// A shell's `read` takes one byte at a time from a pipe, as in `ls | while read ...`.
bool reads_lines(pid_t pid) {
    const std::string counts = read_file(fmt::format("/proc/{0}/task/{0}/io", pid)).value_or("");
    const std::int64_t calls = keyed_number(counts, "syscr:").value_or(0);
    return calls > 0 && keyed_number(counts, "rchar:") <= 2 * calls;
}

// The writer starts at the same time as this command, so it may not have written yet.
bool pipe_ends_empty(int wait_ms) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
    return ::poll(&input, 1, wait_ms) > 0 && (input.revents & POLLIN) == 0;
}

// An empty pipe counts only if a shell made it, because cron, ssh and programs make one anyway.
bool may_hold_data_for_job(const struct stat& input) {
    auto ancestor = find_process(::getppid());
    for (; ancestor && has_as_input(ancestor->pid, input);
         ancestor = find_process(ancestor->parent)) {
        if (reads_lines(ancestor->pid)) return false;
    }
    int unread = 0;
    ::ioctl(STDIN_FILENO, FIONREAD, &unread);
    return unread > 0 ||
           (S_ISFIFO(input.st_mode) && ancestor && is_shell(ancestor->pid) && !pipe_ends_empty(0));
}

bool reads_rows_from_input(const JobOptions& options) {
    return options.rows && std::ranges::any_of(options.rows->paths, [](const std::string& path) {
               return path == "-" || same_file(path, "/proc/self/fd/0");
           });
}

}  // namespace

std::optional<std::string> redirected_input(const JobOptions& options) {
    struct stat input{};
    if (options.spec.input || ::fstat(STDIN_FILENO, &input) != 0) return std::nullopt;
    const bool is_file = S_ISREG(input.st_mode);
    if (!is_file && !S_ISFIFO(input.st_mode) && !S_ISSOCK(input.st_mode)) return std::nullopt;
    // A file that has been read from belongs to whoever read it.
    if (is_file && (input.st_size == 0 || ::lseek(STDIN_FILENO, 0, SEEK_CUR) != 0))
        return std::nullopt;
    if (reads_rows_from_input(options)) return std::nullopt;
    // In the body of `while read ... done < list`, the input is only inherited.
    const bool is_redirected = !has_as_input(::getppid(), input) && is_shell(::getppid());
    // Behind a function or a script, an unread file is still what the command would have read. But
    // a job's own input may go away with that job.
    if (is_file && (is_redirected || !variable("RM_JOB_ID"))) {
        std::string path = link_target("/proc/self/fd/0");
        if (same_file(path, "/proc/self/fd/0")) return path;
    }
    if (is_redirected ? pipe_ends_empty(longest_wait_for_writer_ms) : !may_hold_data_for_job(input))
        return std::nullopt;
    // An interpreter takes a script that it cannot read for an empty one, and succeeds.
    const std::vector<std::string>& command = options.spec.command;
    if (!is_redirected && (options.rows || command.empty() || !reads_script_from_input(command)))
        return std::string{unreadable_input};
    throw Error{ErrorKind::usage, "a queued job cannot read this command's pipe or here-document",
                "save the data and give --input FILE, or use 'rmgr run'; for a task for each line, "
                "add --each -; if the job needs no input, add </dev/null"};
}

}  // namespace rmgr::cli
