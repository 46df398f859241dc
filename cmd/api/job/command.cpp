#include "cmd/api/job/command.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "cmd/api/options/job_options.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/shell/shell_line.hpp"

namespace rmgr {

std::vector<std::string> command_of(const Arguments& arguments) {
    const auto line = only_value(arguments, "shell");
    if (line && !arguments.operands.empty()) {
        throw Error{ErrorKind::usage,
                    fmt::format("{} follows the line of --shell", in_quotes(arguments.operands[0])),
                    "put the whole line in quotes, right after --shell"};
    }
    if (line && !trim(*line).empty()) return shell_command(*line);
    if (arguments.operands.empty() || arguments.operands.front().empty()) {
        throw Error{ErrorKind::usage, "no command was given",
                    "name a program and its arguments, or give --shell a line"};
    }
    return arguments.operands;
}

void set_command(JobSpec& job, std::vector<std::string> command, bool shell, std::string cwd) {
    job.command = std::move(command);
    job.shell = shell;
    job.cwd = std::move(cwd);
    // The program is sent too, because ./train.py would not exist in a scratch directory.
    if (const std::string& word = job.command.front();
        job.has_scratch() && word.find('/') != std::string::npos && !word.starts_with('/')) {
        if (word.starts_with("../"))
            throw Error{ErrorKind::usage,
                        in_quotes(word) + " cannot be reached from a scratch directory",
                        "give its full path, or --send it and run it by its last name"};
        job.send.push_back(word);
    }
}

void check_no_descriptor_in(std::span<const std::string> arguments) {
    for (const std::string_view word : arguments) {
        const std::size_t number = word.rfind('/') + 1;
        const std::string_view folder = word.substr(0, number);
        // A word with spaces may be a program that opens the descriptor itself.
        if ((!folder.ends_with("/dev/fd/") && !folder.ends_with("/proc/self/fd/")) ||
            folder.find(' ') != std::string_view::npos)
            continue;
        const std::int64_t descriptor = parse_integer(word.substr(number)).value_or(0);
        // Descriptors that rmgr opened itself are close-on-exec, and those from the shell are not.
        if (descriptor <= STDERR_FILENO || descriptor > INT_MAX ||
            ::fcntl(static_cast<int>(descriptor), F_GETFD) != 0)
            continue;
        throw Error{ErrorKind::usage,
                    fmt::format("a job cannot reach this command's {}", printable(word)),
                    "put the whole command in quotes after --shell, as in --shell 'diff <(sort a) "
                    "<(sort b)'"};
    }
}

}  // namespace rmgr
