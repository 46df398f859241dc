#include "cmd/cli/view/job_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "cmd/cli/input/signal_names.hpp"
#include "core/text.hpp"
#include "exec/system.hpp"

namespace rmgr::cli {
namespace {

std::string killed_by(std::int64_t signal) {
    const std::string cause = "it was killed by " + signal_name(signal);
    const char* meaning = ::sigdescr_np(static_cast<int>(signal));
    return meaning != nullptr ? fmt::format("{} ({})", cause, lower_case(meaning)) : cause;
}

std::string out_of_memory(const JobRecord& job) {
    const std::string limit = job.request.memory ? "its limit was " + size_text(job.request.memory)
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
            return "it reached its time limit of " + duration_text(job.request.time_limit);
        case Reason::cpu_time: return "it used up its CPU time";
        case Reason::out_of_memory: return out_of_memory(job);
        case Reason::launch: return "it could not be started";
        case Reason::transfer: return "its files could not be transferred";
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

std::string short_reason(const JobRecord& job) {
    if (!job.reason) return {};
    if (job.reason == Reason::exit && job.exit_code) return fmt::format("exit {}", *job.exit_code);
    if (job.reason == Reason::signal && job.signal) return signal_name(*job.signal);
    return std::string{name_of(*job.reason)};
}

std::string failure_cause(const JobRecord& job) {
    const std::string cause = plain_cause(job, job.reason.value_or(Reason::lost));
    return job.detail ? fmt::format("{}: {}", cause, printable(*job.detail)) : cause;
}

std::optional<std::string> failure_remedy(const JobRecord& job) {
    const Request& request = job.request;
    if (job.reason == Reason::out_of_memory) {
        if (!request.memory) return "book its memory with --mem, so that less runs beside it";
        return "ask for more, such as --mem " + format_size(*request.memory * 2);
    }
    if (job.reason == Reason::timeout && request.time_limit) {
        return "allow more, such as --time " + format_duration(*request.time_limit * 2);
    }
    if (job.reason == Reason::lost) return "check what it got done, and submit it again";
    return std::nullopt;
}

std::string outcome_line(const JobRecord& job) {
    const std::string subject = fmt::format("job {} ({})", job.id.value_or(0), printable(job.name));
    if (job.state != JobState::failed) {
        return fmt::format("{} was {}{}", subject, name_of(job.state),
                           job.detail ? ": " + printable(*job.detail) : "");
    }
    const auto remedy = failure_remedy(job);
    return fmt::format("{} failed: {}{}", subject, failure_cause(job),
                       remedy ? "; " + *remedy : "");
}

std::optional<Duration> time_run(const JobRecord& job) {
    if (job.usage.run_time || !job.started_at || has_ended(job.state)) return job.usage.run_time;
    return std::max<Duration>(wall_time() - *job.started_at, Duration::zero());
}

std::string size_text(std::optional<Bytes> size) {
    return size ? format_size(*size) : "-";
}

std::string duration_text(std::optional<Duration> duration) {
    return duration ? format_duration(*duration) : "-";
}

}  // namespace rmgr::cli
