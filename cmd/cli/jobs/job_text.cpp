#include "cmd/cli/jobs/job_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/base/text.hpp"
#include "exec/system/signal_names.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

std::string killed_by(std::int64_t signal) {
    const std::string cause = "it was killed by " + signal_name(signal);
    const char* meaning = ::sigdescr_np(static_cast<int>(signal));
    return meaning != nullptr ? fmt::format("{} ({})", cause, lower_case(meaning)) : cause;
}

std::string out_of_memory(const JobRecord& job) {
    const std::string limit = job.limits.memory ? "its limit was " + size_text(job.limits.memory)
                                                : "it had no limit of its own";
    const auto& peak = job.usage.peak_memory;
    return fmt::format("it ran out of memory ({}{})", limit,
                       peak ? ", its peak " + size_text(peak) : "");
}

std::string plain_cause(const JobRecord& job, Reason reason) {
    switch (reason) {
        case Reason::exit: return fmt::format("it exited with code {}", job.exit_code.value_or(0));
        case Reason::signal: return killed_by(job.signal.value_or(0));
        case Reason::timeout:
            return "it reached its time limit of " + duration_text(job.limits.time);
        case Reason::cpu_time:
            return fmt::format("it used up its {} of CPU time", duration_text(job.limits.cpu_time));
        case Reason::out_of_memory: return out_of_memory(job);
        case Reason::launch: return "it could not be started";
        case Reason::transfer: return "its files could not be transferred";
        case Reason::incomplete: return "its command exited with 0, but it is incomplete";
        case Reason::lost: break;
    }
    return "it was lost";
}

}  // namespace

Colour colour_of(JobState state) {
    switch (state) {
        case JobState::running: return Colour::cyan;
        case JobState::succeeded: return Colour::green;
        case JobState::failed: return Colour::red;
        case JobState::held:
        case JobState::paused: return Colour::yellow;
        case JobState::cancelled:
        case JobState::skipped: return Colour::dim;
        case JobState::pending: break;
    }
    return Colour::plain;
}

std::string id_text(JobId id, std::optional<TaskId> task) {
    return task ? fmt::format("{}.{}", id, *task) : std::to_string(id);
}

std::string id_text(const JobRecord& job) {
    return id_text(job.id.value_or(0), job.task);
}

std::string subject_of(const JobRecord& job) {
    return (job.task ? "task " : "job ") + id_text(job);
}

std::string command_text(const JobRecord& job) {
    if (job.redacted) return "(private)";
    if (job.variables.empty()) return shell_line(job.command);
    std::string text;
    for (const std::string_view entry : job.variables) {
        const std::size_t value = entry.find('=') + 1;
        text += printable(entry.substr(0, value)) + shell_word(entry.substr(value)) + ' ';
    }
    return text + shell_line(job.command);
}

std::string counts_text(const TaskCounts& tasks) {
    using enum JobState;
    TaskCounts counts = tasks;
    std::vector<std::string> parts;
    for (const JobState state :
         {failed, running, succeeded, pending, paused, held, cancelled, skipped}) {
        if (counts[state] > 0) parts.push_back(fmt::format("{} {}", counts[state], name_of(state)));
    }
    return join(parts, ", ");
}

std::string short_reason(const Result& result) {
    if (!result.reason) return {};
    if (result.reason == Reason::exit && result.exit_code) {
        return fmt::format("exit {}", *result.exit_code);
    }
    if (result.reason == Reason::signal && result.signal) return signal_name(*result.signal);
    return std::string{name_of(*result.reason)};
}

std::string short_reason(const JobRecord& job) {
    return short_reason(
        Result{.reason = job.reason, .exit_code = job.exit_code, .signal = job.signal});
}

std::string failure_cause(const JobRecord& job) {
    const std::string cause = plain_cause(job, job.reason.value_or(Reason::lost));
    return job.detail ? fmt::format("{}: {}", cause, printable(*job.detail)) : cause;
}

std::optional<std::string> failure_remedy(const JobRecord& job) {
    const Limits& limits = job.limits;
    if (job.reason == Reason::out_of_memory) {
        if (!limits.memory) return "book its memory with --mem, so that fewer jobs run beside it";
        // A job that was killed below its limit was a victim of the whole machine's shortage.
        if (job.usage.peak_memory < limits.memory)
            return fmt::format(
                "it stayed within its --mem; free some of the machine's memory, then run 'rmgr "
                "retry {}'",
                id_text(job));
        if (job.request.memory_auto && !job.attempts.empty() && job.attempts.back().result.streamed)
            return "run it again; --mem auto then gives it more memory, if more is available";
        if (job.request.memory_auto) return "no more memory is available, so the job must use less";
        return "ask for more, such as --mem " + format_size(*limits.memory * 2);
    }
    if (job.reason == Reason::timeout && limits.time) {
        return "allow more, such as --time " + format_duration(*limits.time * 2);
    }
    if (job.reason == Reason::cpu_time && limits.cpu_time) {
        if (limits.cpu_time != job.request.cpu_time) {
            return "cpu_budget allows the time limit times the CPUs, so raise --time or --cpus";
        }
        return "allow more, such as --cpu-time " + format_duration(*limits.cpu_time * 2);
    }
    if (job.reason == Reason::lost) {
        return fmt::format("check how much of its work is done, then run 'rmgr retry {}'",
                           id_text(job));
    }
    return std::nullopt;
}

std::string outcome_line(const JobRecord& job) {
    const std::string subject = fmt::format("{} ({})", subject_of(job), printable(job.name));
    if (job.state == JobState::succeeded)
        return fmt::format("{} succeeded{}", subject,
                           job.detail ? "; " + printable(*job.detail) : "");
    if (job.state != JobState::failed) {
        if (job.is_whole_array() && job.tasks.succeeded > 0)
            return fmt::format("{} was partly {}: {}", subject, name_of(job.state),
                               counts_text(job.tasks));
        return fmt::format("{} was {}{}", subject, name_of(job.state),
                           job.detail ? ": " + printable(*job.detail) : "");
    }
    if (job.is_whole_array()) return fmt::format("{} failed: {}", subject, counts_text(job.tasks));
    const auto remedy = failure_remedy(job);
    return fmt::format("{} failed: {}{}", subject, failure_cause(job),
                       remedy ? "; " + *remedy : "");
}

std::optional<Duration> time_run(const JobRecord& job) {
    if (!job.is_whole_array() && (job.usage.run_time || has_ended(job.state))) {
        return job.usage.run_time;
    }
    // An array has only the time since its first start, which would keep growing during a pause.
    if (!job.started_at || job.state == JobState::paused) return std::nullopt;
    return std::max<Duration>(job.ended_at.value_or(wall_time()) - *job.started_at,
                              Duration::zero());
}

std::string percent_text(double share) {
    return fmt::format("{:.0f}%", share * 100);
}

std::string size_text(std::optional<Bytes> size) {
    return size ? format_size(*size) : "-";
}

std::string duration_text(std::optional<Duration> duration) {
    return duration ? format_duration(*duration) : "-";
}

}  // namespace rmgr::cli
