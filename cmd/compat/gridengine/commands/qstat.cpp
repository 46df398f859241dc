// Implements `qstat`, which lists unfinished jobs.
#include <fmt/core.h>

#include <algorithm>

#include <unistd.h>
#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/common/target_instance.hpp"
#include "cmd/compat/gridengine/commands/commands.hpp"
#include "cmd/compat/gridengine/dialect.hpp"
#include "cmd/compat/gridengine/query.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat::gridengine {
namespace {

constexpr std::string_view heading =
    "job-ID  prior   name       user         state submit/start at     queue                       "
    "   slots ja-task-ID ";

bool is_in_error(const JobRecord& job) {
    return job.state == JobState::held && !job.attempts.empty() &&
           job.attempts.back().result.exit_code == error_code;
}

std::string state_of(const Entry& entry) {
    const JobRecord& job = entry.job;
    if (has_ended(job.state)) return "z";
    if (is_in_error(job)) return "Eqw";
    if (entry.is_running()) return job.state == JobState::paused ? "s" : "r";
    return job.state == JobState::pending && !entry.awaits_jobs() ? "qw" : "hqw";
}

// `letters` is the value of -s.
bool is_shown(const std::string& state, std::string_view letters) {
    const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
    if (has('a')) return true;
    if (state == "hqw" && has('h')) return true;
    return has(state.ends_with("qw") ? 'p' : state.front());
}

std::string tasks_of(const Entry& entry) {
    if (entry.waiting.empty()) return entry.job.task ? std::to_string(*entry.job.task) : "";
    Words runs;
    for (const Entry::Run& run : entry.waiting_numbers())
        runs.push_back(run.first == run.last
                           ? std::to_string(run.first)
                           : fmt::format("{}-{}:{}", run.first, run.last, run.step));
    return join(runs, ",");
}

std::string queue_of(const Entry& entry) {
    return entry.is_running() && !entry.job.nodes.empty()
               ? printable(entry.job.queue + '@' + entry.job.nodes.front())
               : "";
}

WallTime time_of(const Entry& entry) {
    return (entry.is_running() ? entry.job.started_at : entry.job.submitted_at)
        .value_or(WallTime{});
}

double priority_of(const JobRecord& job) {
    return 0.5 +
           (static_cast<double>(std::clamp<std::int64_t>(job.rules.priority, -1024, 1024)) / 2048);
}

std::string row_of(const Entry& entry) {
    return fmt::format("{:7} {:7.5f} {} {} {:5} {} {} {:>5} {:7}\n", entry.id(),
                       priority_of(entry.job), padded(printable(entry.job.name), 10),
                       padded(printable(entry.job.user), 12), state_of(entry),
                       local_time(time_of(entry), "%m/%d/%Y %T"), padded(queue_of(entry), 30),
                       slots_of(entry), tasks_of(entry));
}

std::string element(std::string_view name, std::string_view value) {
    std::string text;
    for (const char byte : printable(value))
        text += byte == '<' || byte == '>' || byte == '&' ? fmt::format("&#{};", int{byte})
                                                          : std::string{byte};
    return fmt::format("      <{0}>{1}</{0}>\n", name, text);
}

std::string xml_of(const Entry& entry) {
    const std::string tasks = tasks_of(entry);
    return fmt::format("    <job_list state=\"{}\">\n{}{}{}{}{}{}{}{}{}    </job_list>\n",
                       entry.is_running() ? "running" : "pending",
                       element("JB_job_number", std::to_string(entry.id())),
                       element("JAT_prio", fmt::format("{:.5f}", priority_of(entry.job))),
                       element("JB_name", entry.job.name), element("JB_owner", entry.job.user),
                       element("state", state_of(entry)),
                       element(entry.is_running() ? "JAT_start_time" : "JB_submission_time",
                               local_time(time_of(entry), "%FT%T")),
                       element("queue_name", queue_of(entry)), element("slots", slots_of(entry)),
                       tasks.empty() ? "" : element("tasks", tasks));
}

void print_details(const Entry& entry) {
    const JobRecord& job = entry.job;
    std::string text = std::string(62, '=') + '\n';
    const auto add = [&](std::string_view name, const std::optional<std::string>& value) {
        if (value) text += fmt::format("{:28}{}\n", fmt::format("{}:", name), printable(*value));
    };
    add("job_number", std::to_string(entry.id()));
    add("submission_time", local_time(job.submitted_at.value_or(WallTime{}), "%a %b %e %T %Y"));
    add("owner", job.user);
    add("account", job.account);
    add("cwd", job.cwd);
    add("job_name", job.name);
    add("stdout_path_list", job.output);
    add("stderr_path_list", job.error);
    add("hard_queue_list", job.queue);
    add("script_file", entry.tag("script"));
    if (const auto environment = entry.tag("pe"))
        add("parallel environment", fmt::format("{} range: {}", *environment, slots_of(entry)));
    add("context", entry.tag("context"));
    add("job-array tasks", job.array);
    if (is_in_error(job))
        add("error reason    1", "the job exited with 100; qrls lets it run again");
    add("scheduling info", job.detail);
    cli::print(text);
}

int describe(Client& client, const Words& names) {
    Words missing;
    for (const std::string& name : names.empty() ? Words{"*"} : names) {
        const std::vector<JobRecord> jobs = jobs_called(client, name, {.ended = false});
        if (jobs.empty()) missing.push_back(printable(name));
        for (const JobRecord& job : jobs) print_details({job});
    }
    if (missing.empty()) return exit_done;
    write_all(STDERR_FILENO,
              fmt::format("Following jobs do not exist: \n{}\n", join(missing, ", ")));
    return exit_refused;
}

int qstat(const Arguments& arguments) {
    const Query query{arguments.operands, "ext f ne pri r t urg xml g+ q+ s+ u+ j?"};
    query.refuse_operands();
    if (query.has("g") && query.items("g") != Words{"d"} && query.items("g") != Words{"t"})
        throw Error{ErrorKind::usage, "only -g d and -g t are supported",
                    "use 'rmgr resource list'"};
    if (query.has("j") && query.has("xml"))
        throw Error{ErrorKind::usage, "-xml is not supported with -j", "use 'rmgr show --json'"};
    TargetInstance target{arguments};
    if (query.has("j")) return describe(target.client(), query.items("j"));
    const std::string letters = query.has("s") ? join(query.items("s"), "") : "prs";
    Selector select{.own = !query.has("u")};
    if (letters.find('z') == std::string::npos) select.ended = false;
    if (!select.ended) select.active_since = wall_time() - std::chrono::hours{1};
    std::string started;
    std::string waiting;
    for_each_entry(target.client(), select,
                   query.items("g") == Words{"d"} ? Tasks::each : Tasks::waiting_together,
                   [&](const Entry& entry) {
                       if (query.admits("u", entry.job.user) && query.admits_queue(entry) &&
                           is_shown(state_of(entry), letters))
                           (entry.is_running() ? started : waiting) +=
                               query.has("xml") ? xml_of(entry) : row_of(entry);
                   });
    if (query.has("xml")) {
        cli::print(
            fmt::format("<?xml version='1.0'?>\n<job_info>\n  <queue_info>\n{}  </queue_info>\n  "
                        "<job_info>\n{}  </job_info>\n</job_info>\n",
                        started, waiting));
    } else if (!started.empty() || !waiting.empty()) {
        cli::print(fmt::format("{}\n{}\n{}{}", heading, std::string(heading.size() - 1, '-'),
                               started, waiting));
    }
    return exit_done;
}

}  // namespace
}  // namespace rmgr::compat::gridengine

rmgr::cli::Command rmgr::compat::qstat_command() {
    return foreign_command("[OPTION...]",
                           "Lists your unfinished jobs as Grid Engine would. -u, -q and -s select "
                           "other jobs, -g d lists "
                           "each task, -xml prints XML, and -j JOB describes one.",
                           {"rmgr qstat -u '*' -s r", "List everybody's running jobs"},
                           gridengine::qstat);
}
