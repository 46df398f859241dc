#include "cmd/cli/input/submission.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "cmd/cli/input/directives.hpp"
#include "cmd/cli/input/job_files.hpp"
#include "cmd/cli/input/job_options.hpp"
#include "cmd/cli/input/program.hpp"
#include "cmd/cli/view/output.hpp"
#include "cmd/client/client.hpp"
#include "core/environment.hpp"
#include "core/text.hpp"
#include "exec/soft_limits.hpp"

namespace rmgr::cli {
namespace {

std::vector<std::string> command_of(const Arguments& arguments) {
    const auto line = arguments.value("shell");
    if (line && !arguments.operands.empty()) {
        throw Error{ErrorKind::usage,
                    fmt::format("{} follows the line of --shell", in_quotes(arguments.operands[0])),
                    "put the whole line in quotes, right after --shell"};
    }
    if (line && !trim(*line).empty()) return {"/bin/sh", "-c", *line};
    if (arguments.operands.empty() || arguments.operands.front().empty()) {
        throw Error{ErrorKind::usage, "no command was given",
                    "name a program and its arguments, or give --shell a line"};
    }
    return arguments.operands;
}

// Jobs would otherwise all be called `sh`.
std::string name_for_shell_line(std::string_view line) {
    constexpr std::string_view separators = " \t\r\n;|&<>(){}'\"";
    line.remove_prefix(std::min(line.find_first_not_of(separators), line.size()));
    const std::string_view word = line.substr(0, line.find_first_of(separators));
    return std::string{word.substr(word.rfind('/') + 1, longest_name)};
}

JobOptions with_directives(const Program& program, const Arguments& flags) {
    std::vector<Option> allowed = job_options();
    allowed.push_back(hold_option());
    JobOptions options;
    const auto warnings = read_directives(program.script, program.word, allowed,
                                          [&](const Arguments& line) { options.apply(line); });
    for (const std::string& warning : warnings) note(warning);
    options.apply(flags);
    return options;
}

std::int64_t own_umask() {
    const mode_t mask = ::umask(0);
    ::umask(mask);
    return mask;
}

}  // namespace

message::Submit make_submission(const Arguments& arguments, const Instance& instance) {
    JobOptions options;
    options.apply(arguments);
    std::vector<std::string> command = command_of(arguments);
    std::string cwd = options.working_directory();
    std::vector<std::string> environment = options.environment();
    const Program program = find_program(command.front(), cwd, environment);
    command.front() = program.word;

    if (!program.script.empty()) {
        options = with_directives(program, arguments);
        const std::string first_cwd = std::exchange(cwd, options.working_directory());
        const auto first_environment = std::exchange(environment, options.environment());
        // The script that gave the directives must still be the one that runs.
        if (cwd != first_cwd ||
            find_variable(environment, "PATH") != find_variable(first_environment, "PATH")) {
            command.front() = program.path;
        }
        check_interpreter(program, cwd, environment);
    }

    message::Submit request{.token = new_token(),
                            .job = std::move(options.spec),
                            .context = {std::move(environment), own_umask(), own_soft_limits()},
                            .hold = options.hold,
                            .submitted_by = enclosing_job(instance)};
    JobSpec& job = request.job;
    job.command = std::move(command);
    job.cwd = std::move(cwd);
    if (const auto line = arguments.value("shell"); line && job.name.empty()) {
        job.name = name_for_shell_line(*line);
    }
    complete(job);
    validate(request.context);
    check_input_and_logs(job, program.path);
    return request;
}

}  // namespace rmgr::cli
