#include "cmd/compat/htcondor/ads.hpp"

#include <fmt/core.h>

#include "cmd/compat/htcondor/dialect.hpp"
#include "cmd/compat/htcondor/values.hpp"
#include "cmd/io/json.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::htcondor {
namespace {

void add_results(Ad& ad, const Entry& entry) {
    const JobRecord& job = entry.job;
    const auto set_time = [&](std::string_view name, const std::optional<WallTime>& time) {
        if (time) ad.set(name, seconds_of(*time));
    };
    set_time("QDate", job.submitted_at);
    for (const char* name : {"JobStartDate", "JobCurrentStartDate"}) set_time(name, job.started_at);
    set_time("CompletionDate", has_ended(job.state) ? job.ended_at : std::nullopt);
    set_time("EnteredCurrentStatus", std::max({job.submitted_at, job.started_at, job.ended_at}));
    ad.set("RemoteWallClockTime", seconds_of(entry.run_time()));
    ad.set("RemoteUserCpu", seconds_of(job.usage.cpu.value_or(Duration{})));
    ad.set("NumJobStarts", std::ssize(job.attempts));
    if (job.usage.peak_memory) ad.set("MemoryUsage", (*job.usage.peak_memory + mib - 1) / mib);
    ad.set("ExitBySignal", Value{job.signal.has_value()});
    if (job.exit_code) ad.set("ExitCode", *job.exit_code);
    if (job.signal) ad.set("ExitSignal", *job.signal);
    if (job.started_at && !job.nodes.empty())
        ad.set(entry.is_running() ? "RemoteHost" : "LastRemoteHost", "slot1@" + job.nodes.front());
    if (status_of(entry) != Status::held) return;
    ad.set("HoldReason", hold_of(job).reason);
    ad.set("HoldReasonCode", hold_of(job).code);
}

}  // namespace

void Ad::set(std::string_view name, Value value) {
    values_.insert_or_assign(lower_case(name), std::move(value));
    spellings_.emplace(lower_case(name), name);
}

void Ad::set_expression(std::string_view name, std::string_view text) {
    try {
        set(name, evaluate(expression_of(text)));
    } catch (const Error&) {
        set(name, Value{});
    }
}

std::string Ad::text(std::string_view name) const {
    const auto found = values_.find(lower_case(name));
    return found == values_.end() ? "" : printable(plain_text(found->second));
}

std::int64_t Ad::number(std::string_view name) const {
    return parse_integer(text(name)).value_or(0);
}

std::vector<std::pair<std::string, Value>> Ad::all() const {
    std::vector<std::pair<std::string, Value>> pairs;
    pairs.reserve(values_.size());
    for (const auto& [name, value] : values_) pairs.emplace_back(spellings_.at(name), value);
    return pairs;
}

Expression expression_of(std::string_view text) {
    return Expression{Expression{text}.rewritten(
                          [](const std::string& name) { return name.substr(name.find('.') + 1); }),
                      Expression::Numbers::integers};
}

Status status_of(const Entry& entry) {
    const JobRecord& job = entry.job;
    switch (job.state) {
        case JobState::pending: return Status::idle;
        case JobState::running: return Status::running;
        case JobState::held: return Status::held;
        case JobState::paused: return entry.is_running() ? Status::suspended : Status::held;
        case JobState::succeeded: return Status::completed;
        case JobState::failed:
            return job.reason == Reason::exit || job.reason == Reason::signal ? Status::completed
                                                                              : Status::removed;
        default: return Status::removed;
    }
}

std::int64_t process_of(const Entry& entry) {
    return entry.job.task.value_or(0);
}

JobDetails details_of(const Entry& entry) {
    const auto text = entry.job.dialect == dialect ? entry.tag("job") : std::nullopt;
    return text ? from_json<JobDetails>(*text)
                : JobDetails{.directory = entry.job.cwd,
                             .word_count = std::ssize(entry.job.command)};
}

Hold hold_of(const JobRecord& job) {
    const Result last = job.attempts.empty() ? Result{} : job.attempts.back().result;
    if (last.reason == Reason::transfer)
        return {12, "Transfer of files failed: " + last.detail.value_or("")};
    if (last.reason == Reason::out_of_memory) return {34, "Job has gone over its memory limit"};
    if (last.reason == Reason::timeout) return {47, "The job exceeded its allowed duration"};
    if (last.exit_code && has_ended(last.state) && last.state != JobState::cancelled &&
        job.rules.hold_on.size() > 2)
        return {3, "The job attribute OnExitHold evaluated to TRUE"};
    return {1, "held at the user's request"};
}

Ad ad_of(const Entry& entry) {
    const JobRecord& job = entry.job;
    const JobDetails own = details_of(entry);
    Ad ad;
    // The attributes are evaluated twice, because one may refer to a later one.
    for (int pass = 0; pass < 2; ++pass) {
        for (const std::string_view line : own.attributes)
            ad.set_expression(line.substr(0, line.find(' ')), line.substr(line.find('=') + 1));
    }
    Words arguments = job.command;
    arguments.resize(std::min(arguments.size(), static_cast<std::size_t>(own.word_count)));
    ad.set("Cmd", arguments.empty() ? job.name : arguments.front());
    ad.set("Args", join(std::span{arguments}.subspan(arguments.empty() ? 0 : 1), " "));
    ad.set("MyType", std::string{"Job"});
    ad.set("ClusterId", entry.id());
    ad.set("ProcId", process_of(entry));
    ad.set("JobStatus", static_cast<std::int64_t>(status_of(entry)));
    ad.set("JobUniverse", std::int64_t{5});
    ad.set("JobPrio", job.rules.priority);
    ad.set("Owner", job.user);
    ad.set("Iwd", own.directory);
    ad.set("Out", job.output.value_or("/dev/null"));
    ad.set("Err", job.error.value_or("/dev/null"));
    if (own.log) ad.set("UserLog", *own.log);
    if (entry.tag("batch") || job.dialect != dialect) ad.set("JobBatchName", job.name);
    if (job.account) ad.set("AccountingGroup", *job.account);
    if (job.request.require) ad.set("Requirements", *job.request.require);
    ad.set("RequestCpus", job.request.cpus);
    ad.set("RequestMemory", job.request.memory.value_or(0) / mib);
    if (job.request.gpus > 0) ad.set("RequestGPUs", job.request.gpus);
    ad.set("TotalSubmitProcs", job.array ? Numbering::parse(*job.array).size() : 1);
    ad.set("ServerTime", seconds_of(wall_time()));
    ad.set("CurrentTime", seconds_of(wall_time()));
    add_results(ad, entry);
    return ad;
}

}  // namespace rmgr::compat::htcondor
