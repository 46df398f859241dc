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

void add_lines(PropertyList& properties, std::string_view label,
               const std::vector<std::string>& lines) {
    for (const std::string& line : lines) properties.add(std::exchange(label, ""), line);
}

std::string usage_text(const JobRecord& job) {
    const bool summed = job.is_whole_array();
    std::vector<std::string> parts;
    if (const auto time = summed ? job.usage.run_time : time_run(job)) {
        parts.push_back(format_duration(*time) + " running");
    }
    if (job.usage.cpu) parts.push_back(format_duration(*job.usage.cpu) + " of CPU");
    if (summed && !parts.empty()) parts.back() += " in total";
    if (job.usage.peak_memory) {
        parts.push_back(size_text(job.usage.peak_memory) + " peak memory" +
                        (summed ? " in the largest task" : ""));
    }
    return join(parts, ", ");
}

void add_state(PropertyList& properties, const JobRecord& job) {
    const std::string id = id_text(job);
    properties.add("State", name_of(job.state), colour_of(job.state));
    if (job.state == JobState::failed && job.is_whole_array()) {
        properties.add("Next", fmt::format("'rmgr retry {}' runs the failed tasks again", id));
    } else if (job.state == JobState::failed) {
        properties.add("Why", failure_cause(job));
        if (const auto remedy = failure_remedy(job)) properties.add("Next", *remedy);
    } else if (job.detail) {
        const bool why = job.state == JobState::pending || job.state == JobState::skipped;
        properties.add(why ? "Why" : "Note", printable(*job.detail));
    }
    if (job.retry_at)
        properties.add("Next", "it will be tried again after " + local_time(*job.retry_at));
    if (job.state == JobState::held && !job.redacted) {
        properties.add("Next", fmt::format("'rmgr release {}' lets it start", id));
    }
    if (job.state == JobState::skipped) {
        properties.add("Next",
                       fmt::format("{}; to run {}, use 'rmgr retry' on the job that it depends on",
                                   job.started_at ? "some tasks never ran" : "it never ran",
                                   job.started_at ? "them" : "it"));
    }
}

void add_tasks(PropertyList& properties, const JobRecord& job) {
    constexpr std::size_t longest_numbering = 100;
    const std::string numbers = job.array.value_or("");
    properties.add("Tasks", fmt::format("{}, numbered {}{}", job.tasks.total,
                                        numbers.substr(0, longest_numbering),
                                        numbers.size() > longest_numbering ? "..." : ""));
    if (job.id) properties.add("", counts_text(job.tasks));
}

std::string log_text(const JobRecord& job, const std::string& path, bool ended) {
    const bool dropped = job.default_log && ended && !path_exists(path);
    return dropped ? "none (an empty log is not kept)" : printable(path);
}

void add_files(PropertyList& properties, const JobRecord& job) {
    if (job.redacted) return;
    properties.add("Directory", printable(job.cwd));
    if (!job.send.empty()) properties.add("Sends", shell_line(job.send));
    if (!job.fetch.empty()) properties.add("Fetches", shell_line(job.fetch));
    if (has_ended(job.state) && !job.started_at) return;
    if (job.output) {
        properties.add("Output", log_text(job, *job.output, has_ended(job.state)));
    }
    if (job.error && job.error != job.output) properties.add("Errors", printable(*job.error));
}

void add_resources(PropertyList& properties, const JobRecord& job,
                   const std::vector<std::string>& unenforced) {
    properties.add("Request",
                   request_text(job.request) + (job.is_whole_array() ? ", for each task" : ""));
    if (job.request.require) properties.add("Requires", printable(*job.request.require));
    if (job.request.prefer) properties.add("Prefers", printable(*job.request.prefer));
    if (!job.id && job.detail) properties.add("Problem", printable(*job.detail), Colour::red);
    const bool granted =
        job.started_at && job.state != JobState::pending && job.state != JobState::held;
    for (const Grant& grant : job.allocation) {
        if (granted) {
            properties.add("Granted", grant_text(grant));
        } else if (job.request.pins() || job.request.gpus > 0) {
            properties.add("If idle", grant_text(grant));
        }
    }
    add_lines(properties, "Limits", limit_lines(job));
    add_lines(properties, "Not enforced", unenforced);
    if (const std::string used = usage_text(job); !used.empty()) properties.add("Used", used);
    add_lines(properties, "Efficiency", efficiency_lines(job));
}

void add_times(PropertyList& properties, const JobRecord& job) {
    if (job.submitted_at) {
        properties.add("Submitted",
                       fmt::format("{} by {}{}", local_time(*job.submitted_at), printable(job.user),
                                   job.submitted_on ? " on " + printable(*job.submitted_on) : ""));
    }
    if (job.started_at) {
        properties.add("Started",
                       local_time(*job.started_at) +
                           (job.nodes.empty() ? "" : " on " + printable(join(job.nodes, ", "))));
    }
    if (job.ended_at) properties.add("Ended", local_time(*job.ended_at));
}

std::vector<std::string> attempt_lines(const JobRecord& job) {
    const std::span all{job.attempts};
    // The other properties already describe a single attempt, unless a retry is pending.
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
    PropertyList properties{screen};
    if (job.id) properties.add(job.task ? "Task" : "Job", id_text(job));
    properties.add("Name", printable(job.name));
    if (job.id) add_state(properties, job);
    if (job.is_whole_array()) add_tasks(properties, job);
    properties.add("Command", command_text(job));
    if (const auto change = script_change_text(job)) properties.add("Script", *change);
    // The line of `sbatch --wrap` no longer applies if `edit` has replaced the command.
    if (const auto line = find_variable(job.tags, "wrap");
        line && job.command == std::vector<std::string>{"wrap"})
        properties.add("Wraps", printable(*line));
    if (!job.values.empty()) properties.add("Values", shell_line(job.values));
    if (job.queue != JobRecord{}.queue) properties.add("Queue", printable(job.queue));
    if (job.account) properties.add("Account", printable(*job.account));
    add_files(properties, job);
    add_lines(properties, "Starts", rule_lines(job));
    if (job.notify) properties.add("Notify", printable(*job.notify));
    if (job.notify_error) properties.add("", printable(*job.notify_error), Colour::red);
    add_resources(properties, job, unenforced);
    if (job.dialect) properties.add("Dialect", printable(*job.dialect));
    for (std::string_view label = "Ignored"; const std::string& line : job.ignored)
        properties.add(std::exchange(label, ""), printable(line));
    add_times(properties, job);
    add_lines(properties, "Attempts", attempt_lines(job));
    const bool has_errors = job.state == JobState::failed && !job.is_whole_array();
    return properties.text() + (has_errors ? error_lines(job, screen) : "");
}

}  // namespace rmgr::cli
