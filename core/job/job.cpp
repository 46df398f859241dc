#include "core/job/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/location.hpp"
#include "core/base/text.hpp"
#include "core/shell/job_name.hpp"

namespace rmgr {
namespace {

constexpr std::array extensible_limits{std::pair{"time_limit_s", &Request::time_limit},
                                       std::pair{"cpu_time_s", &Request::cpu_time}};

// Linux refuses to start a program with a longer argument or variable.
constexpr std::size_t longest_word = 128 * kib - 1;

constexpr std::size_t most_transfers = 256;

void check_text(std::string_view what, std::string_view text, std::size_t longest) {
    if (text.find('\0') != std::string_view::npos) {
        throw Error{ErrorKind::usage, fmt::format("{} contains a NUL byte", what), "remove it"};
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

void check_rules(const Rules& rules) {
    if (std::abs(rules.priority) > highest_priority) {
        throw Error{ErrorKind::usage, fmt::format("the priority cannot be {}", rules.priority),
                    fmt::format("give one from -{0} to {0}", highest_priority)};
    }
    if (rules.retries < 0 || rules.retries > most_retries) {
        throw Error{ErrorKind::usage, fmt::format("a job cannot have {} retries", rules.retries),
                    fmt::format("the limit is {}", most_retries)};
    }
    if (rules.dependencies.size() > most_dependencies) {
        throw Error{ErrorKind::usage, "the job has too many dependencies",
                    fmt::format("the limit is {}; an array counts as one", most_dependencies)};
    }
    require_valid(rules.max_running.value_or(1) >= 1, "--max-running must be at least 1",
                  "use --hold to keep every task waiting");
    require_valid(rules.retry_delay <= longest_duration, "the delay before a retry is too long",
                  "shorten it");
    for (const auto* endings : {&rules.retry_on, &rules.hold_on})
        check_text("a list of reasons and exit codes", join(*endings, " "), longest_path);
    for (const Dependency& dependency : rules.dependencies) {
        if (dependency.condition != Condition::after_each) continue;
        require_valid(!dependency.task, "--after-each follows a whole array",
                      "for one task, use --after");
        require_valid(!rules.any_dependency,
                      "a task-by-task dependency cannot be one of several alternatives",
                      "remove the other dependencies, or require all of them");
    }
}

// Copies the named fields. It relies on both structs being visited in the same order.
template <class Struct>
void copy_fields(const Struct& from, Struct& to, const std::vector<std::string>& named) {
    std::vector<const void*> sources;
    auto collect = [&](std::string_view /*name*/, const auto& field) { sources.push_back(&field); };
    Struct::fields(from, collect);
    auto source = sources.begin();
    auto assign = [&]<class Field>(std::string_view name, Field& field) {
        if (std::ranges::count(named, name) > 0) field = *static_cast<const Field*>(*source);
        ++source;
    };
    Struct::fields(to, assign);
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
    require_valid(!spec.command.empty() && !spec.command.front().empty(), "the job has no command",
                  "name a program to run");
    check_words("the command", "an argument", spec.command);
    if (spec.name.empty()) spec.name = default_job_name(spec.command).substr(0, longest_name);
    check_text("the name", spec.name, longest_name);
    require_valid(spec.cwd.starts_with('/'), "the working directory is not absolute",
                  "give its full path");
    check_text("the working directory", spec.cwd, longest_path);
    for (const auto* path : {&spec.input, &spec.output, &spec.error}) {
        if (!*path) continue;
        require_valid(!(*path)->empty(), "the name of an input or log file is empty",
                      "name a file, or leave the option out");
        check_text("the name of an input or log file", **path, longest_path);
        require_local_path(path == &spec.input ? "the input" : "the log", **path);
    }
    require_valid(spec.send.size() + spec.fetch.size() <= most_transfers,
                  "the job sends and fetches too many paths",
                  "the limit is 256; a folder counts as one");
    for (const auto* paths : {&spec.send, &spec.fetch}) {
        for (const std::string& path : *paths) {
            require_valid(!path.empty(), "a path to send or fetch is empty",
                          "name a file or a folder");
            check_text("a path to send or fetch", path, longest_path);
            require_local_path(paths == &spec.send ? "--send" : "--fetch", path);
        }
    }
    if (spec.notify) check_text("the command to notify with", *spec.notify, longest_word);
    if (spec.queue) check_text("the queue's name", *spec.queue, longest_name);
    if (spec.account) check_text("the account's name", *spec.account, longest_name);
    if (spec.dialect) check_text("the dialect's name", *spec.dialect, longest_name);
    check_text("the text of the job's attributes", join(spec.tags, " "), most_tag_bytes);
    check_text("the list of what is ignored", join(spec.ignored, " "), most_tag_bytes);
    if (spec.array) spec.array = spec.numbering().text();
    check_rules(spec.rules);
    complete(spec.request);
}

void JobEdit::apply(JobSpec& spec) const {
    copy_fields(values, spec, changed);
    apply(spec.request);
}

void JobEdit::apply(Request& request) const {
    const Request before = request;
    copy_fields(values.request, request, changed);
    for (const auto& [name, limit] : extensible_limits) {
        if (std::ranges::count(relative, name) == 0) continue;
        request.*limit = before.*limit;
        const Duration change = (values.request.*limit).value_or(Duration{});
        if (auto& own = request.*limit) *own += subtracts ? -change : change;
    }
}

bool JobEdit::can_extend(const Request& request) const {
    return std::ranges::all_of(extensible_limits, [&](const auto& limit) {
        return request.*limit.second || std::ranges::count(relative, limit.first) == 0;
    });
}

bool JobEdit::changes_only(std::span<const std::string_view> allowed) const {
    return std::ranges::all_of(
        changed, [&](std::string_view name) { return std::ranges::count(allowed, name) > 0; });
}

void validate(const Context& context) {
    check_words("the environment", "a variable", context.environment);
    check_words("the list of soft limits", "a soft limit", context.soft_limits);
    require_valid(context.umask >= 0 && context.umask <= 0777, "the umask is out of range",
                  "use 0 to 0777");
}

}  // namespace rmgr
