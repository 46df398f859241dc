#include "cmd/cli/submit/redirections.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cmd/api/instance/paths.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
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

// False if the input is only inherited, as in the body of `while read ... done < list`.
bool is_redirected_by_shell(const struct stat& input) {
    const std::string parent = fmt::format("/proc/{}", ::getppid());
    const auto is_input = [&](std::string_view descriptor) {
        struct stat status{};
        return ::stat(fmt::format("{}/fd/{}", parent, descriptor).c_str(), &status) == 0 &&
               status.st_dev == input.st_dev && status.st_ino == input.st_ino;
    };
    if (is_input("0")) return false;
    const std::string program = link_target(parent + "/exe");
    const std::string_view name = last_name_of(program);
    // The name may be followed by a version, or by " (deleted)".
    if (std::ranges::count(shells, name.substr(0, name.find_first_of("- "))) == 0) return false;
    const auto holds_input = [&](const std::string& descriptor) {
        return parse_integer(descriptor) >= first_saved_descriptor && is_input(descriptor);
    };
    // The shell may have put its input back in the meantime.
    return std::ranges::none_of(entries_of(parent + "/fd"), holds_input) && !is_input("0");
}

// The writer starts at the same time as this command, so it may not have written yet.
bool pipe_ends_empty() {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
    return ::poll(&input, 1, longest_wait_for_writer_ms) > 0 && (input.revents & POLLIN) == 0;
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
    if (!is_file && !S_ISFIFO(input.st_mode)) return std::nullopt;
    // A file that has been read from belongs to whoever read it.
    if (is_file && (input.st_size == 0 || ::lseek(STDIN_FILENO, 0, SEEK_CUR) != 0))
        return std::nullopt;
    if (reads_rows_from_input(options)) return std::nullopt;
    const bool is_redirected = is_redirected_by_shell(input);
    // Behind a function or a script, an unread file is still what the command would have read. But
    // a job's own input may go away with that job.
    if (is_file && (is_redirected || !variable("RM_JOB_ID"))) {
        std::string path = link_target("/proc/self/fd/0");
        if (same_file(path, "/proc/self/fd/0")) return path;
    }
    if (!is_redirected || (!is_file && pipe_ends_empty())) return std::nullopt;
    throw Error{ErrorKind::usage, "a queued job cannot read this command's pipe or here-document",
                "save the data and give --input FILE, or use 'rmgr run'; for a task for each line, "
                "add --each -; if the job needs no input, add </dev/null"};
}

}  // namespace rmgr::cli
