#include "cmd/cli/submit/job_files.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/api/instance/paths.hpp"
#include "core/base/text.hpp"
#include "core/launch/transfer_list.hpp"
#include "core/placeholders/file_expansion.hpp"
#include "core/placeholders/placeholders.hpp"
#include "core/shell/shell_syntax.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

// These paths mean something else in every process, so the job would not get what the user sees.
void check_not_a_descriptor(const std::string& path) {
    constexpr auto prefixes =
        name_list("/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/");
    if (std::ranges::any_of(prefixes, [&](auto prefix) { return path.starts_with(prefix); })) {
        throw Error{ErrorKind::refused,
                    fmt::format("a job cannot reach this command's {}", printable(path)),
                    "name a file, or use 'rmgr run', which passes on its own streams"};
    }
}

// Returns 0 if `path` is not a directory and allows `mode`, and otherwise an errno value.
int file_problem(const std::string& path, int mode) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) return errno;
    if (S_ISDIR(status.st_mode)) return EISDIR;
    return ::access(path.c_str(), mode) == 0 ? 0 : errno;
}

// Missing folders are made at launch, so the nearest one that exists decides.
int creation_problem(std::string path) {
    if (path.ends_with('/')) return EISDIR;
    for (;;) {
        path.resize(std::max<std::size_t>(path.rfind('/'), 1));
        if (::access(path.c_str(), W_OK | X_OK) == 0) return 0;
        if (errno != ENOENT) return errno;
    }
}

void check_input(const std::string& path, bool may_come_later) {
    check_not_a_descriptor(path);
    const int problem = file_problem(path, R_OK);
    if (problem != 0 && (problem != ENOENT || !may_come_later)) {
        throw system_failure("cannot read the input " + printable(path), problem,
                             "give --input a file that you can read");
    }
}

void check_not_overwritten(const std::string& log, const std::string& path, std::string_view role) {
    struct stat status{};
    if (same_file(log, path) && ::stat(log.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
        throw Error{
            ErrorKind::refused,
            fmt::format("the log {} would overwrite the job's own {}", printable(log), role),
            "name another file"};
    }
}

// The log is emptied before the command starts, so `-o data sort data` would lose the data.
void check_not_an_argument(const std::string& log, const JobSpec& spec) {
    struct stat status{};
    if (::stat(log.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return;
    std::vector<std::string_view> words{spec.command.begin(), spec.command.end()};
    if (const auto line = line_index(spec)) {
        for (const auto& command : scan_shell_line(spec.command[*line]).commands)
            words.insert(words.end(), command.begin(), command.end());
    }
    for (const std::string_view word : words) {
        if (word.empty() || !same_file(log, absolute_path(word, spec.cwd))) continue;
        throw Error{
            ErrorKind::refused,
            fmt::format("the log would empty {} before the command can read it", in_quotes(word)),
            "name another file; if it is only an old log, remove it first"};
    }
}

// A wildcard or a link would otherwise fail the job only after it has run.
void check_fetch(const std::string& home, const std::string& name) {
    if (name.find('*') != std::string::npos) {
        throw Error{ErrorKind::usage, fmt::format("--fetch {} has a wildcard", in_quotes(name)),
                    "have the job write into a folder, and fetch that"};
    }
    std::string way = home;
    for (const std::string_view part : split(name, '/')) {
        (way += '/') += part;
        struct stat status{};
        if (::lstat(way.c_str(), &status) != 0 || !S_ISLNK(status.st_mode) ||
            ::stat(way.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))
            continue;
        throw Error{ErrorKind::usage,
                    fmt::format("--fetch {} would write through the link {}", in_quotes(name),
                                printable(way)),
                    "fetch into a real folder, or give the link's target with -C"};
    }
}

}  // namespace

void check_log(const std::string& path, const std::string& shown) {
    check_not_a_descriptor(path);
    int problem = file_problem(path, W_OK);
    if (problem == ENOENT) problem = creation_problem(path);
    if (problem != 0) {
        throw system_failure("cannot write the log " + printable(shown), problem,
                             "name a file in a folder that you can write to");
    }
}

bool is_shareable(const std::string& log) {
    struct stat status{};
    return ::stat(log.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
}

void check_input_and_logs(const JobSpec& spec, const std::string& program_path,
                          std::span<const std::string> values) {
    const auto path_for = [&](const std::string& pattern, FileUse use) {
        return expand_file(pattern, use, spec, std::nullopt, spec.numbering().number_at(1), values);
    };
    const std::string input = spec.input ? path_for(*spec.input, FileUse::input) : "";
    if (spec.input) check_input(input, !spec.rules.dependencies.empty());
    const TransferList transfer_list =
        transfer_list_of(spec, std::nullopt, spec.numbering().number_at(1), values);
    for (const std::string& name : transfer_list.fetch) check_fetch(spec.cwd, name);
    for (const TransferItem& item : transfer_list.send) {
        check_not_a_descriptor(item.from);
        if (::access(item.from.c_str(), R_OK) == 0 ||
            (errno == ENOENT && !spec.rules.dependencies.empty()))
            continue;
        const int code = errno;
        throw system_failure("cannot send " + printable(item.from), code,
                             "give --send a file or a folder that you can read");
    }
    for (const auto& pattern : {spec.output, spec.error}) {
        if (!pattern) continue;
        const std::string log = path_for(*pattern, FileUse::log);
        check_log(log, absolute_path(*pattern, spec.cwd));
        check_not_overwritten(log, program_path, "program");
        if (spec.input) check_not_overwritten(log, input, "input");
        // `--each files -o {}` would empty each file before its task reads it.
        if (spec.parameters.column_names == std::vector<std::string>{""}) {
            check_not_overwritten(log, absolute_path(values.front(), spec.cwd), "argument");
        }
        if (!spec.dialect) check_not_an_argument(log, spec);
    }
}

}  // namespace rmgr::cli
