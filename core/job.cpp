#include "core/job.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "core/text.hpp"

namespace rmgr {
namespace {

// Linux refuses to start a program with a longer argument or variable.
constexpr std::size_t longest_word = 128 * kib - 1;

void require(bool condition, const std::string& problem, const std::string& remedy) {
    if (!condition) throw Error{ErrorKind::usage, problem, remedy};
}

void check_text(std::string_view what, std::string_view text, std::size_t longest) {
    if (text.find('\0') != std::string_view::npos) {
        throw Error{ErrorKind::usage, fmt::format("{} holds a NUL byte", what), "remove it"};
    }
    if (text.size() > longest) {
        throw Error{ErrorKind::usage, fmt::format("{} is {} bytes long", what, text.size()),
                    fmt::format("the limit is {}", longest)};
    }
}

void check_words(std::string_view what, std::string_view each,
                 const std::vector<std::string>& words) {
    std::size_t total = 0;
    for (const std::string& word : words) {
        check_text(each, word, longest_word);
        total += word.size() + 1;
    }
    if (total > most_command_bytes) {
        throw Error{ErrorKind::usage, fmt::format("{} is {} bytes long", what, total),
                    fmt::format("the limit is {}; pass the data in a file", most_command_bytes)};
    }
}

void check_request(const Request& request) {
    require(request.cpus >= 1 && request.cpus <= most_cpus,
            fmt::format("a job cannot have {} CPUs", request.cpus),
            fmt::format("ask for 1 to {}", most_cpus));
    if (request.memory) {
        require(*request.memory >= least_memory && *request.memory <= largest_size,
                fmt::format("no job can run in {} of memory", format_size(*request.memory)),
                fmt::format("ask for at least {}", format_size(least_memory)));
    }
    if (request.time_limit) {
        require(*request.time_limit > Duration::zero() && *request.time_limit <= longest_duration,
                "the time limit must be more than zero", "leave it out for no limit");
    }
    require(request.gpus == 0 && request.node_count == 1, "a job runs on one node and has no GPUs",
            "leave out gpus and node_count");
}

}  // namespace

std::int64_t& TaskCounts::operator[](JobState state) {
    const std::array counts{&held,      &pending, &running,   &paused,
                            &succeeded, &failed,  &cancelled, &skipped};
    return *counts.at(static_cast<std::size_t>(state));
}

JobState TaskCounts::state() const {
    if (running > 0) return JobState::running;
    if (paused > 0) return JobState::paused;
    if (pending > 0) return JobState::pending;
    if (held > 0) return JobState::held;
    if (failed > 0) return JobState::failed;
    if (cancelled > 0) return JobState::cancelled;
    return skipped > 0 ? JobState::skipped : JobState::succeeded;
}

void complete(JobSpec& spec) {
    require(!spec.command.empty() && !spec.command.front().empty(), "the job has no command",
            "name a program to run");
    check_words("the command", "an argument", spec.command);
    if (spec.name.empty()) {
        const std::string& program = spec.command.front();
        spec.name = program.substr(program.rfind('/') + 1, longest_name);
    }
    check_text("the name", spec.name, longest_name);
    require(spec.cwd.starts_with('/'), "the working directory is not absolute",
            "give its full path");
    check_text("the working directory", spec.cwd, longest_path);
    for (const auto* path : {&spec.input, &spec.output, &spec.error}) {
        if (!*path) continue;
        require(!(*path)->empty(), "the name of an input or log file is empty",
                "name a file, or leave the option out");
        check_text("the name of an input or log file", **path, longest_path);
    }
    check_request(spec.request);
}

void validate(const Context& context) {
    check_words("the environment", "a variable", context.environment);
    check_words("the list of soft limits", "a soft limit", context.soft_limits);
    require(context.umask >= 0 && context.umask <= 0777, "the umask is out of range",
            "use 0 to 0777");
}

}  // namespace rmgr
