#include "exec/job/launch_failure.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/launch.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

constexpr std::string_view default_path = "/usr/local/bin:/usr/bin:/bin";

Error missing_interpreter(const std::string& shown, const std::string& path) {
    const std::string start =
        reread(UniqueFd{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)});
    if (!start.starts_with("#!")) {
        return {ErrorKind::refused,
                fmt::format("cannot run {}: the loader that it needs is missing", shown),
                "it was probably built for another system"};
    }
    std::string_view line = std::string_view{start}.substr(2, start.find('\n') - 2);
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    const std::string_view interpreter = line.substr(0, line.find_first_of(" \t"));
    return {ErrorKind::refused,
            fmt::format("cannot run {}: its interpreter {} does not exist", shown,
                        in_quotes(interpreter)),
            interpreter.ends_with('\r')
                ? "the script has Windows line endings, which dos2unix removes"
                : "install it, or correct the script's first line"};
}

Error unrunnable(const std::string& program, int code, const Launch& launch) {
    const std::string shown = printable(program);
    const std::string path = program.starts_with('/') ? program : launch.cwd + '/' + program;
    struct stat status{};
    const bool exists = ::stat(path.c_str(), &status) == 0;
    if (exists && code == ENOENT) return missing_interpreter(shown, path);
    if (exists && S_ISDIR(status.st_mode)) {
        return {ErrorKind::refused, fmt::format("cannot run {}: it is a folder", shown)};
    }
    std::string hint;
    if (exists && code == EACCES && (status.st_mode & 0111) == 0)
        hint = "make it executable with chmod +x";
    if (code == E2BIG) hint = "shorten the arguments or the environment";
    return system_failure("cannot run " + shown, code, hint);
}

}  // namespace

std::vector<std::string> program_candidates(const Launch& launch) {
    const std::string& name = launch.command.at(0);
    if (name.find('/') != std::string::npos) return {name};
    std::vector<std::string> candidates;
    const std::string_view path =
        find_variable(launch.context.environment, "PATH").value_or(default_path);
    for (const std::string_view folder : split(path, ':')) {
        candidates.push_back(fmt::format("{}/{}", folder.empty() ? "." : folder, name));
    }
    return candidates;
}

Error explain(const LaunchFailure& failure, const Launch& launch) {
    const auto about = [&](std::string_view action, const std::optional<std::string>& path) {
        return system_failure(fmt::format("cannot {} {}", action, printable(path.value_or(""))),
                              failure.code);
    };
    using enum LaunchFailure::Step;
    switch (failure.step) {
        case cgroup: return system_failure("cannot enter the job's cgroup", failure.code);
        case cpus: return system_failure("cannot pin the job to its CPUs", failure.code);
        case session: return system_failure("cannot start a new session for the job", failure.code);
        case limits: return system_failure("cannot set the job's resource limits", failure.code);
        case cwd:
            return {
                ErrorKind::system, about("enter the working directory", launch.cwd).what(),
                launch.returned
                    ? fmt::format(
                          "{} does not share it, so use --send and --fetch, or -C",
                          find_variable(launch.context.environment, "RM_NODE").value_or("its node"))
                    : ""};
        case input: return about("read the input file", launch.input);
        case output: return about("write the log", launch.output);
        case error: return about("write the error log", launch.error);
        case program:
            return unrunnable(program_candidates(launch).at(failure.candidate), failure.code,
                              launch);
        case search: break;
    }
    return {ErrorKind::refused,
            fmt::format("the program {} was not found on the job's PATH",
                        in_quotes(launch.command.at(0))),
            "install it, or give its full path"};
}

}  // namespace rmgr
