#include "cmd/cli/jobs/job_card.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/jobs/failures.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/jobs/request_text.hpp"
#include "cmd/cli/jobs/script_file.hpp"
#include "cmd/cli/output/table.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t most_attempts_shown = 10;

void add_lines(Card& card, std::string_view label, const std::vector<std::string>& lines) {
    for (const std::string& line : lines) card.add(std::exchange(label, ""), line);
}

std::string usage_text(const JobRecord& job) {
    const bool summed = job.is_whole_array();
    std::vector<std::string> parts;
    if (const auto time = summed ? job.usage.run_time : time_run(job)) {
        parts.push_back(format_duration(*time) + " running");
    }
    if (job.usage.cpu) parts.push_back(format_duration(*job.usage.cpu) + " of CPU");
    if (summed && !parts.empty()) parts.back() += " in all";
    if (job.usage.peak_memory) {
        parts.push_back(size_text(job.usage.peak_memory) + " peak memory" +
                        (summed ? " in the largest task" : ""));
    }
    return join(parts, ", ");
}

void add_state(Card& card, const JobRecord& job) {
    const std::string id = id_text(job);
    card.add("State", name_of(job.state), colour_of(job.state));
    if (job.state == JobState::failed && job.is_whole_array()) {
        card.add("Next", fmt::format("'rmgr retry {}' runs the failed tasks again", id));
    } else if (job.state == JobState::failed) {
        card.add("Why", failure_cause(job));
        if (const auto remedy = failure_remedy(job)) card.add("Next", *remedy);
    } else if (job.detail) {
        const bool why = job.state == JobState::pending || job.state == JobState::skipped;
        card.add(why ? "Why" : "Note", printable(*job.detail));
    }
    if (job.retry_at) card.add("Next", "it is tried again from " + local_time(*job.retry_at));
    if (job.state == JobState::held && !job.redacted) {
        card.add("Next", fmt::format("'rmgr release {}' lets it start", id));
    }
    if (job.state == JobState::skipped) {
        card.add("Next", fmt::format("{}; 'rmgr retry' on what it depends on brings {} back",
                                     job.started_at ? "some tasks never ran" : "it never ran",
                                     job.started_at ? "them" : "it"));
    }
}

void add_tasks(Card& card, const JobRecord& job) {
    constexpr std::size_t longest_numbering = 100;
    const std::string numbers = job.array.value_or("");
    card.add("Tasks",
             fmt::format("{}, numbered {}{}", job.tasks.total, numbers.substr(0, longest_numbering),
                         numbers.size() > longest_numbering ? "..." : ""));
    if (job.id) card.add("", counts_text(job.tasks));
}

std::string log_text(const JobRecord& job, const std::string& path, bool ended) {
    const bool dropped = job.default_log && ended && !path_exists(path);
    return dropped ? "none (an empty log is not kept)" : printable(path);
}

void add_files(Card& card, const JobRecord& job) {
    if (job.redacted) return;
    card.add("Directory", printable(job.cwd));
    if (!job.send.empty()) card.add("Sends", shell_line(job.send));
    if (!job.fetch.empty()) card.add("Fetches", shell_line(job.fetch));
    if (has_ended(job.state) && !job.started_at) return;
    if (job.output) {
        card.add("Output", log_text(job, *job.output, has_ended(job.state)));
    }
    if (job.error && job.error != job.output) card.add("Errors", printable(*job.error));
}

void add_resources(Card& card, const JobRecord& job, const std::vector<std::string>& unenforced) {
    card.add("Request",
             request_text(job.request) + (job.is_whole_array() ? ", for each task" : ""));
    if (job.request.require) card.add("Requires", printable(*job.request.require));
    if (job.request.prefer) card.add("Prefers", printable(*job.request.prefer));
    if (!job.id && job.detail) card.add("Problem", printable(*job.detail), Colour::red);
    const bool granted =
        job.started_at && job.state != JobState::pending && job.state != JobState::held;
    for (const Grant& grant : job.allocation) {
        if (granted) {
            card.add("Granted", grant_text(grant));
        } else if (job.request.pins() || job.request.gpus > 0) {
            card.add("If idle", grant_text(grant));
        }
    }
    add_lines(card, "Limits", limit_lines(job));
    add_lines(card, "Not enforced", unenforced);
    if (const std::string used = usage_text(job); !used.empty()) card.add("Used", used);
    add_lines(card, "Efficiency", efficiency_lines(job));
}

void add_times(Card& card, const JobRecord& job) {
    if (job.submitted_at) {
        card.add("Submitted",
                 fmt::format("{} by {}{}", local_time(*job.submitted_at), printable(job.user),
                             job.submitted_on ? " on " + printable(*job.submitted_on) : ""));
    }
    if (job.started_at) {
        card.add("Started",
                 local_time(*job.started_at) +
                     (job.nodes.empty() ? "" : " on " + printable(join(job.nodes, ", "))));
    }
    if (job.ended_at) card.add("Ended", local_time(*job.ended_at));
}

std::vector<std::string> attempt_lines(const JobRecord& job) {
    const std::span all{job.attempts};
    // A sole attempt is what the rest of the card describes, unless another is to follow.
    if (all.empty() || (all.size() == 1 && all[0].result.state == job.state)) return {};
    std::vector<std::string> lines;
    for (const AttemptRecord& attempt : all.last(std::min(all.size(), most_attempts_shown))) {
        const Result& result = attempt.result;
        std::string line = fmt::format("{}: {}", attempt.number, name_of(result.state));
        if (attempt.preempted) line = fmt::format("{}: preempted", attempt.number);
        if (result.reason) line += fmt::format(" ({})", short_reason(result));
        if (result.usage.run_time) line += " after " + duration_text(result.usage.run_time);
        if (attempt.memory != job.limits.memory) line += ", with " + size_text(attempt.memory);
        if (attempt.command != job.command) line += ", of " + shell_line(attempt.command);
        if (attempt.output)
            line += ", log " + log_text(job, *attempt.output, has_ended(result.state));
        lines.push_back(std::move(line));
    }
    return lines;
}

std::string error_lines(const JobRecord& job, const Screen& screen) {
    try {
        const std::vector<std::string> lines = last_error_lines(job);
        if (lines.empty()) return {};
        return fmt::format("\n{}\n  {}\n", screen.paint("Last error lines", Colour::bold),
                           join(lines, "\n  "));
    } catch (const Error& error) {
        return fmt::format("\nNo error lines to show: {}\n", error.what());
    }
}

}  // namespace

std::string job_card(const JobRecord& job, const Screen& screen,
                     const std::vector<std::string>& unenforced) {
    Card card{screen};
    if (job.id) card.add(job.task ? "Task" : "Job", id_text(job));
    card.add("Name", printable(job.name));
    if (job.id) add_state(card, job);
    if (job.is_whole_array()) add_tasks(card, job);
    card.add("Command", command_text(job));
    if (const auto change = script_change_text(job)) card.add("Script", *change);
    // Unless `edit` has given it another command.
    if (const auto line = find_variable(job.tags, "wrap");
        line && job.command == std::vector<std::string>{"wrap"})
        card.add("Wraps", printable(*line));
    if (!job.values.empty()) card.add("Values", shell_line(job.values));
    if (job.queue != JobRecord{}.queue) card.add("Queue", printable(job.queue));
    if (job.account) card.add("Account", printable(*job.account));
    add_files(card, job);
    add_lines(card, "Starts", rule_lines(job));
    if (job.notify) card.add("Notify", printable(*job.notify));
    if (job.notify_error) card.add("", printable(*job.notify_error), Colour::red);
    add_resources(card, job, unenforced);
    if (job.dialect) card.add("Dialect", printable(*job.dialect));
    for (std::string_view label = "Ignored"; const std::string& line : job.ignored)
        card.add(std::exchange(label, ""), printable(line));
    add_times(card, job);
    add_lines(card, "Attempts", attempt_lines(job));
    const bool has_errors = job.state == JobState::failed && !job.is_whole_array();
    return card.text() + (has_errors ? error_lines(job, screen) : "");
}

}  // namespace rmgr::cli
