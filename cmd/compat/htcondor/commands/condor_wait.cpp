// Implements `condor_wait`. It reads only the event log, so it also works on HTCondor's own logs.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <set>
#include <thread>

#include <algorithm>
#include "cmd/api/options/option_values.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/client/waiting.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/htcondor/commands/commands.hpp"
#include "cmd/compat/htcondor/event_log.hpp"
#include "cmd/compat/htcondor/query.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::htcondor {
namespace {

using namespace std::chrono_literals;

// The log is polled, because a network file system gives no notice of changes.
constexpr Duration between_reads = 50ms;

void echo(std::string_view line) {
    std::vector<std::string> fields;
    for (const std::string_view field : split(line, '\t')) fields.push_back(printable(field));
    cli::print(join(fields, "\t") + '\n');
}

class LogProgress {
public:
    explicit LogProgress(const Query& query)
        : query_(&query), wanted_(query.operands.size() > 1 ? query.operands[1] : "") {}

    // Only complete events count, so that the next reader of the log finds the last one complete.
    void read(std::string_view more) {
        const std::size_t end = (unread_ += more).rfind("\n...\n");
        if (end == std::string::npos) return;
        for (const std::string_view line :
             split(std::string_view{unread_}.substr(0, end + 4), '\n'))
            take(line);
        unread_.erase(0, end + 5);
    }
    [[nodiscard]] std::int64_t ended() const { return ended_; }
    [[nodiscard]] bool is_over() const { return unfinished_.empty(); }
    [[nodiscard]] RangeSet unfinished_clusters() const {
        RangeSet clusters;
        for (const auto& [cluster, process] : unfinished_) clusters.add(cluster);
        return clusters;
    }

private:
    void take(std::string_view line) {
        if (query_->has("echo")) echo(line);
        // An event starts with a line such as `005 (012.000.000) ...`.
        const auto code = parse_integer(line.substr(0, 3));
        if (!code || line.find(" (") != 3) return;
        const std::vector<std::string_view> id = split(line.substr(5, line.find(')') - 5), '.');
        if (id.size() != 3) return;
        const std::pair job{parse_integer(id[0]).value_or(0), parse_integer(id[1]).value_or(0)};
        if (wanted_.cluster.value_or(job.first) != job.first ||
            wanted_.process.value_or(job.second) != job.second)
            return;
        const auto event = static_cast<LogEvent>(std::clamp<std::int64_t>(*code, 0, 99));
        const auto report = [&](std::string_view what) {
            if (query_->has("status"))
                cli::print(fmt::format("{}.{}.0 {}\n", job.first, job.second, what));
        };
        if (event == LogEvent::executing)
            report("executing on host " + printable(line.substr(line.rfind(' ') + 1)));
        if (event == LogEvent::submitted) report("submitted");
        if (event == LogEvent::submitted || event == LogEvent::executing) unfinished_.insert(job);
        if (event != LogEvent::terminated && event != LogEvent::aborted) return;
        report(event == LogEvent::aborted ? "aborted" : "completed");
        unfinished_.erase(job);
        ++ended_;
    }

    const Query* query_;
    JobName wanted_;
    std::string unread_;
    std::set<std::pair<JobId, std::int64_t>> unfinished_;
    std::int64_t ended_ = 0;
};

// Inside a job, this makes that job lend its CPUs to the clusters in the log.
class Lending {
public:
    explicit Lending(const Arguments& arguments) {
        if (!variable("RM_JOB_ID")) return;
        Instance instance = cli::chosen_instance(arguments);
        if (enclosing_job(instance)) client_.emplace(std::move(instance), Client::Start::never);
    }

    // Throws if the broker says that one of them can never start.
    void renew(const LogProgress& tally) {
        if (!client_) return;
        const RangeSet clusters = tally.unfinished_clusters();
        try {
            if (lent_to_.shared_with(clusters) != clusters && client_->try_connect()) {
                lend_cpus(*client_, {lent_to_ = clusters});
            }
            // No reply has the reference -1, so this returns only if the connection is lost.
            if (!lent_to_.empty() && !client_->await(-1, Clock::now() + 1ms)) lent_to_ = {};
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::refused) throw;
            if (error.kind() == ErrorKind::unreachable) lent_to_ = {};
        }
    }

private:
    std::optional<Client> client_;
    RangeSet lent_to_;
};

int condor_wait(const Arguments& arguments) {
    const Query query{arguments, "w|ait= n|um= s|tatus e|cho"};
    if (query.operands.empty() || query.operands.size() > 2)
        throw Error{ErrorKind::usage, "give a log, and at most one job"};
    const auto number = [&](std::string_view name) {
        return query.has(name) ? parse_number(query.value(name).value_or(""), 0, highest_task)
                               : highest_task;
    };
    const auto deadline = Clock::now() + (1s * number("wait"));
    const UniqueFd log{::open(query.operands.front().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (struct stat status{}; log && ::fstat(log.get(), &status) == 0 && !S_ISREG(status.st_mode)) {
        throw Error{ErrorKind::usage, in_quotes(query.operands.front()) + " is not a regular file",
                    "give the file that 'log' names in the submit file"};
    }
    const auto complain = [](const std::string& text) {
        write_all(STDERR_FILENO, text + '\n');
        return exit_refused;
    };
    LogProgress tally{query};
    Lending lending{arguments};
    for (;; std::this_thread::sleep_for(between_reads)) {
        const auto more = log ? read_all(log.get()) : std::nullopt;
        if (const int code = errno; !more)
            return complain(
                system_failure("Couldn't open " + printable(query.operands.front()), code).line());
        tally.read(*more);
        if (tally.is_over() && tally.ended() == 0)
            return complain(query.operands.size() > 1 ? "This log does not mention that job!"
                                                      : "This log does not mention any jobs!");
        const bool has_enough = query.has("num") && tally.ended() >= number("num");
        if (has_enough || tally.is_over()) {
            cli::print(has_enough
                           ? fmt::format("Specifed number of jobs ({}) done.\n", number("num"))
                           : "All jobs done.\n");
            return exit_done;
        }
        if (Clock::now() >= deadline) break;
        lending.renew(tally);
    }
    cli::print("Time expired.\n");
    return exit_refused;
}

}  // namespace
}  // namespace rmgr::compat::htcondor

rmgr::cli::Command rmgr::compat::condor_wait_command() {
    return foreign_command(
        "[-wait SECONDS] [-num N] [-status] LOG [CLUSTER[.PROC]]",
        "Waits until the event log says that its jobs have ended or were removed. It exits with 0 "
        "then, even if they failed, and with 1 if the time runs out.",
        {"rmgr condor_wait results.log", "Wait for all the jobs of a log"}, htcondor::condor_wait);
}
