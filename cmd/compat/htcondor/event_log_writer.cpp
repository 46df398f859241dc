// Translates our events into those of HTCondor's event log.
#include <fmt/core.h>

#include <algorithm>

#include <unistd.h>
#include <map>
#include "cmd/cli/output/print.hpp"
#include "cmd/compat/htcondor/ads.hpp"
#include "cmd/compat/htcondor/dialect.hpp"
#include "cmd/compat/htcondor/event_log.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"

namespace rmgr::compat::htcondor {
namespace {

std::string usage_lines(const Usage& usage, std::initializer_list<std::string_view> spans) {
    const std::int64_t seconds = seconds_of(usage.cpu.value_or(Duration{}));
    std::string text;
    for (const std::string_view span : spans) {
        text += fmt::format("\n\t\tUsr {} {}, Sys 0 00:00:00  -  {} Remote Usage",
                            seconds / seconds_in_a_day, clock_text(seconds), span);
        text += fmt::format("\n\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  {} Local Usage", span);
    }
    for (const std::string_view span : spans)
        text +=
            fmt::format("\n\t0  -  {0} Bytes Sent By Job\n\t0  -  {0} Bytes Received By Job", span);
    return text;
}

std::string termination(const JobRecord& job, const AttemptRecord& attempt) {
    const Result& result = attempt.result;
    return fmt::format(
        "Job terminated.\n\t{}{}\n\tPartitionable Resources :    Usage  Request Allocated \n\t   "
        "Cpus                 :          {:8} {:9} \n\t   Memory (MB)          : {:8} {:8} {:9} ",
        result.exit_code
            ? fmt::format("(1) Normal termination (return value {})", *result.exit_code)
            : fmt::format("(0) Abnormal termination (signal {})\n\t(0) No core file",
                          result.signal.value_or(0)),
        usage_lines(result.usage, {"Run", "Total"}), job.request.cpus, job.request.cpus,
        (result.usage.peak_memory.value_or(0) + mib - 1) / mib,
        job.request.memory.value_or(0) / mib, attempt.memory.value_or(0) / mib);
}

std::optional<std::pair<LogEvent, std::string>> translated(const EventRecord& event,
                                                           const JobRecord& job) {
    const auto found = std::ranges::find(job.attempts, event.attempt, &AttemptRecord::number);
    const AttemptRecord attempt = found != job.attempts.end() ? *found : AttemptRecord{};
    const std::optional<Reason> reason = attempt.result.reason;
    const std::string detail = printable(event.detail.value_or(""));
    const std::string host = job.nodes.empty() ? detail : job.nodes.front();
    switch (event.kind) {
        case EventKind::started:
            return {
                {LogEvent::executing, fmt::format("Job executing on host: {}\n\tSlotName: slot1@{}",
                                                  address_of(host), printable(host))}};
        case EventKind::succeeded:
        case EventKind::failed:
            if (!reason || reason == Reason::exit || reason == Reason::signal)
                return {{LogEvent::terminated, termination(job, attempt)}};
            return {{LogEvent::aborted,
                     fmt::format("Job was aborted.\n\t{}", printable(attempt.result.detail.value_or(
                                                               std::string{name_of(*reason)})))}};
        case EventKind::cancelled:
        case EventKind::skipped: return {{LogEvent::aborted, "Job was aborted.\n\tvia condor_rm"}};
        case EventKind::retrying:
            return {{LogEvent::evicted, "Job was evicted.\n\t(0) CPU times" +
                                            usage_lines(attempt.result.usage, {"Run"})}};
        case EventKind::held:
            return {
                {LogEvent::held, fmt::format("Job was held.\n\t{}\n\tCode {} Subcode 0",
                                             printable(hold_of(job).reason), hold_of(job).code)}};
        case EventKind::released:
            return {{LogEvent::released, "Job was released.\n\tvia condor_release"}};
        case EventKind::paused:
            return {{LogEvent::suspended,
                     "Job was suspended.\n\tNumber of processes actually suspended: 1"}};
        case EventKind::resumed: return {{LogEvent::unsuspended, "Job was unsuspended."}};
        default: return std::nullopt;
    }
}

RangeSet processes_of(const EventRecord& event, const JobRecord& whole) {
    if (event.kind == EventKind::submitted) return {};
    if (!whole.array) return RangeSet{0};
    return event.task ? RangeSet{*event.task} : event.tasks.value_or(RangeSet{});
}

// Returns false if a log could not be written. The other logs are still written.
bool write_events(Client& client, const JobRecord& whole, std::span<const EventRecord> events) {
    const JobId id = whole.id.value();
    std::map<std::int64_t, std::vector<const EventRecord*>> by_process;
    RangeSet concerned;
    for (const EventRecord& event : events) {
        const RangeSet processes = processes_of(event, whole);
        processes.for_each([&](std::int64_t process) { by_process[process].push_back(&event); });
        concerned.add(processes);
    }
    if (concerned.empty()) return true;
    Selector select{.ids = {id}};
    for (const auto& range : concerned.ranges()) {
        if (whole.array) select.tasks.push_back({id, range.first, range.last});
    }
    // The inner key is the sequence.
    std::map<std::string, std::map<std::int64_t, std::string>> logs;
    for_each_entry(client, select, Tasks::each, [&](const Entry& entry) {
        const auto log = details_of(entry).log;
        for (const EventRecord* event : by_process[process_of(entry)]) {
            if (const auto told = log ? translated(*event, entry.job) : std::nullopt)
                logs[log.value_or("")][event->sequence] +=
                    event_text(told->first, id, process_of(entry), event->time, told->second);
        }
    });
    bool all_written = true;
    for (const auto& [log, parts] : logs) {
        std::string text;
        for (const auto& part : parts) text += part.second;
        try {
            append_to_log(log, text);
        } catch (const Error& error) {
            note(error.line());
            all_written = false;
        }
    }
    return all_written;
}

}  // namespace

int event_log_writer_main(std::span<const std::string> arguments) {
    const auto id = parse_integer(variable("RM_JOB_ID").value_or(""));
    if (arguments.size() != 2 || !id) throw role_misused();
    const std::int64_t last = parse_integer(arguments[1]).value_or(0);
    Client client = Client::for_running_job(job_instance());
    const auto job = find_job(client, *id);
    if (!job) return exit_done;
    if (const auto locked_log = Entry{*job}.tag("gate");
        locked_log && ::access(locked_log->c_str(), W_OK) == 0)
        lock_log(*locked_log);
    bool all_written = true;
    for (message::Events request{.ids = {*id},
                                 .after = parse_integer(arguments[0]).value_or(1) - 1};
         request.after < last;) {
        message::EventPage page = client.call(request);
        std::erase_if(page.events, [&](const EventRecord& event) { return event.sequence > last; });
        all_written = write_events(client, *job, page.events) && all_written;
        request.after = page.more ? page.cursor : last;
    }
    return all_written ? exit_done : exit_refused;
}

}  // namespace rmgr::compat::htcondor
