// Implements the parts of `scontrol` that show and change jobs, and that show nodes and partitions.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/job/inheritance.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/changes.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/common/foreign_error.hpp"
#include "cmd/compat/slurm/commands/commands.hpp"
#include "cmd/compat/slurm/ids.hpp"
#include "cmd/compat/slurm/nodes.hpp"
#include "cmd/compat/slurm/options.hpp"
#include "cmd/compat/slurm/states.hpp"
#include "cmd/compat/slurm/values.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "exec/launcher/identity.hpp"

namespace rmgr::compat::slurm {
namespace {

using message::Action;

constexpr const char* no_such_job = "slurm_load_jobs error: Invalid job id specified";

Words job_lines(const Entry& entry) {
    const JobRecord& job = entry.job;
    std::string first = fmt::format("JobId={}", raw_id_of(entry));
    if (job.array)
        first += fmt::format(" ArrayJobId={} ArrayTaskId={}", entry.id(), tasks_of(entry));
    if (job.rules.max_running)
        first += fmt::format(" ArrayTaskThrottle={}", *job.rules.max_running);
    const auto account = launcher::find_account(job.user.c_str());
    Words lines{
        fmt::format("{} JobName={}", first, job.name),
        fmt::format("UserId={}({})", job.user, account ? std::to_string(account->uid) : "?"),
        fmt::format("Priority={} Nice={} Account={} QOS=(null)", job.rules.priority,
                    -job.rules.priority, job.account.value_or("(null)")),
        fmt::format("JobState={} Reason={} Dependency={}", state_of(entry).full, reason_of(entry),
                    dependencies_of(entry)),
        fmt::format("Requeue={:d} Restarts={} BatchFlag={:d} Reboot=0 ExitCode={}",
                    job.rules.retries > 0, job.attempt.value_or(1) - 1, job.output.has_value(),
                    exit_code_of(entry)),
        fmt::format("RunTime={} TimeLimit={} TimeMin=N/A", full_time(entry.run_time()),
                    job.limits.time ? full_time(*job.limits.time) : "UNLIMITED"),
        fmt::format("SubmitTime={} EligibleTime={}", timestamp_text(job.submitted_at, ""),
                    timestamp_text(std::max(job.submitted_at, job.rules.begin), "")),
        fmt::format("StartTime={} EndTime={} Deadline=N/A",
                    timestamp_text(job.started_at, "Unknown"),
                    timestamp_text(job.ended_at, "Unknown")),
        fmt::format("Partition={}", job.queue),
        fmt::format("NodeList={}", nodes_of(entry)),
        fmt::format("BatchHost={}", job.nodes.empty() ? "(null)" : job.nodes.front()),
        fmt::format("NumNodes={} NumCPUs={} {}", job.request.node_count, cpus_of(entry),
                    entry.tag("layout").value_or("NumTasks=1")),
        fmt::format("TRES={}", resources_of(entry)),
        fmt::format("MinCPUsNode={} MinMemoryNode={} MinTmpDiskNode=0", job.request.cpus,
                    memory_text(job.request.memory)),
        fmt::format("Command={}", job.command.empty() ? "(null)" : job.command.front()),
        fmt::format("WorkDir={}", job.cwd),
        fmt::format("StdErr={}", job.error.value_or("")),
        fmt::format("StdOut={}", job.output.value_or(""))};
    if (const auto comment = entry.tag("comment")) lines.push_back("Comment=" + *comment);
    return lines;
}

Words node_lines(const message::NodeReport& node) {
    return {fmt::format("NodeName={} Arch={}", node.name, node.traits.arch),
            fmt::format("CPUAlloc={} CPUTot={} CPULoad={:.2f}", node.cpus - node.cpus_free,
                        node.cpus, node.traits.load),
            "AvailableFeatures=" + features_of(node),
            "Gres=" + gres_of(node),
            fmt::format("NodeAddr={0} NodeHostName={0}", node.name),
            fmt::format("RealMemory={} AllocMem={}", node.memory / mib,
                        (node.memory - node.memory_free) / mib),
            "State=" + upper_case(state_of(node).full)};
}

Words partition_lines(const message::QueueOffer& queue, const message::Offer& offer) {
    return {"PartitionName=" + queue.name,
            fmt::format("Default={}", &queue == offer.queues.data() ? "YES" : "NO"),
            fmt::format("DefaultTime={} MaxTime={}",
                        queue.default_time ? full_time(*queue.default_time) : "NONE",
                        queue.max_time ? full_time(*queue.max_time) : "UNLIMITED"),
            "Nodes=" + join(queue.nodes.empty() ? offer.nodes : queue.nodes, ","), "State=UP"};
}

Selector jobs_to_show(Client& client, const Words& names) {
    if (names.empty())
        return {.active_since =
                    std::chrono::floor<WallTime::duration>(wall_time() - least_job_age)};
    Selector select = select_ids(client, names);
    if (select.ids.empty()) throw ForeignError{no_such_job};
    return select;
}

std::string show(TargetInstance& target, const std::string& kind, const Words& names,
                 bool on_one_line) {
    std::string text;
    const auto add = [&](Words lines) {
        for (std::string& line : lines) line = printable(line);
        text += on_one_line ? join(lines, " ") + '\n' : join(lines, "\n   ") + "\n\n";
    };
    if (kind.starts_with("job")) {
        for_each_entry(target.client(), jobs_to_show(target.client(), names),
                       Tasks::waiting_together, [&](const Entry& entry) { add(job_lines(entry)); });
        return text.empty() ? "No jobs in the system\n" : text;
    }
    if (kind.starts_with("hostname")) {
        for (const std::string& host : expand_hosts(
                 names.empty() ? variable("SLURM_JOB_NODELIST").value_or("") : join(names, ",")))
            text += printable(host) + '\n';
    } else if (kind.starts_with("node")) {
        for (const message::NodeReport& node : target.nodes()) {
            if (allows(expand_hosts(join(names, ",")), node.name)) add(node_lines(node));
        }
    } else if (kind.starts_with("part")) {
        for (const message::QueueOffer& queue : target.offer().queues) {
            if (allows(names, queue.name)) add(partition_lines(queue, target.offer()));
        }
    } else if (kind.starts_with("conf")) {
        text = fmt::format(
            "Configuration data as of {}\nClusterName             = rmgr\nMaxArraySize            "
            "= {}\nMinJobAge               = {} sec\n",
            timestamp_text(wall_time(), ""), most_tasks, seconds_of(least_job_age));
    } else {
        throw Error{ErrorKind::usage, "cannot show " + in_quotes(kind),
                    "give job, node, partition, hostnames or config"};
    }
    if (text.empty())
        throw Error{ErrorKind::not_found,
                    fmt::format("there is no {} {}", kind, in_quotes(join(names, " ")))};
    return text;
}

// With a sign, the value is added to each task's limit or taken from it.
void change_time_limit(JobEdit& amendment, std::string_view value) {
    amendment.subtracts = value.starts_with('-');
    if (amendment.subtracts || value.starts_with('+')) {
        amendment.relative.emplace_back("time_limit_s");
        value.remove_prefix(1);
    }
    amendment.values.request.time_limit = parse_time_limit(value);
    amendment.changed.emplace_back("time_limit_s");
}

JobEdit edit_of(Words& words) {
    JobEdit amendment;
    for (const std::string& word : std::exchange(words, {})) {
        const std::string key = lower_case(word.substr(0, word.find('=')));
        const std::string value = word.substr(word.find('=') + 1);
        if (key == "jobid" || key == "job" || parse_id(word)) {
            words.push_back(value);
        } else if (key == "timelimit") {
            change_time_limit(amendment, value == "-1" ? "unlimited" : value);
        } else if (key == "timelimit+" || key == "timelimit-") {
            change_time_limit(amendment, key.back() + value);
        } else if (key == "jobname" || key == "name") {
            amendment.values.name = value;
            amendment.changed.emplace_back("name");
        } else if (key == "arraytaskthrottle") {
            if (value != "0") amendment.values.rules.max_running = parse_integer(value).value_or(0);
            amendment.changed.emplace_back("max_running");
        } else {
            throw Error{ErrorKind::usage, "cannot update " + in_quotes(word),
                        "give TimeLimit, JobName or ArrayTaskThrottle, or use 'rmgr edit'"};
        }
    }
    return amendment;
}

// Tasks that have ended are retried, and running tasks are ended and queued again.
message::Changed requeue(Client& client, const Selector& select, bool held) {
    Selector ended = select;
    ended.states = {JobState::succeeded, JobState::failed, JobState::cancelled};
    message::Changed reply =
        change(client, {.action = Action::requeue, .select = select, .hold = held});
    if (held) return reply;
    const message::Changed reopened = change(
        client, {.action = Action::retry, .select = ended, .environment = environment_for({})});
    for (const std::string& warning : reopened.warnings) note(printable(warning));
    if (reopened.changed.size() >= reply.refusals.size()) {
        reply.refusals.clear();
    } else if (reply.changed.empty() && !reopened.refusals.empty()) {
        reply.refusals = reopened.refusals;
    }
    return reply;
}

int change_jobs(Client& client, const std::string& verb, Words words) {
    constexpr auto actions =
        std::to_array<std::pair<std::string_view, Action>>({{"hold", Action::hold},
                                                            {"uhold", Action::hold},
                                                            {"release", Action::release},
                                                            {"suspend", Action::pause},
                                                            {"resume", Action::resume},
                                                            {"requeue", Action::requeue},
                                                            {"requeuehold", Action::requeue},
                                                            {"update", Action::edit}});
    const auto* const known =
        std::ranges::find(actions, verb, &decltype(actions)::value_type::first);
    if (known == actions.end())
        throw Error{ErrorKind::usage, "invalid keyword: " + printable(verb),
                    "give show, hold, release, requeue, requeuehold, suspend, resume, update "
                    "or ping"};
    message::Change request{.action = known->second};
    std::erase(words, "job");
    if (verb == "update") request.amendment = edit_of(words);
    for (std::string& word : words) word.erase(0, word.find('=') + 1);
    request.select = select_ids(client, words);
    if (request.select.ids.empty()) throw ForeignError{"Invalid job id specified"};
    if (verb == "update") {
        for (const std::string& word : ids_in(join(words, ","))) {
            if (const auto found = look_up(client, parse_id(word).value()); found && found->tasks)
                throw Error{ErrorKind::usage, "only a whole array can be updated",
                            fmt::format("give JobId={}", found->job.id.value())};
        }
        request.select.tasks.clear();
    }
    const Words refusals =
        (request.action == Action::requeue ? requeue(client, request.select, verb != "requeue")
                                           : change(client, request))
            .refusals;
    if (!refusals.empty()) throw Error{ErrorKind::refused, join(refusals, "; ")};
    return exit_done;
}

int scontrol(const Arguments& arguments) {
    Options options{
        {.used = "o,oneliner",
         .ignored = "a,all M,clusters= d,details federation hide local Q,quiet v,verbose",
         .refused = "json yaml"}};
    const auto words = read_command_line(options, arguments.operands);
    if (!words) return exit_done;
    if (words->empty())
        throw Error{ErrorKind::usage, "no command was given",
                    "write it like 'scontrol show job 12'"};
    TargetInstance target{arguments};
    const std::string verb = lower_case(words->front());
    Words rest{words->begin() + 1, words->end()};
    if (verb == "ping") {
        cli::print(
            fmt::format("Slurmctld(primary) at {} is UP\n", printable(target.offer().nodes.at(0))));
    } else if (verb == "show" && !rest.empty()) {
        const std::size_t equals = rest.front().find('=');
        const std::string kind = lower_case(rest.front().substr(0, equals));
        if (equals == std::string::npos) {
            rest.erase(rest.begin());
        } else {
            rest.front().erase(0, equals + 1);
        }
        cli::print(show(target, kind, rest, options.has("oneliner")));
    } else {
        return change_jobs(target.client(), verb, std::move(rest));
    }
    return exit_done;
}

}  // namespace
}  // namespace rmgr::compat::slurm

rmgr::cli::Command rmgr::compat::scontrol_command() {
    return foreign_command(
        "COMMAND [ARG...]",
        "Supports these subcommands: show (job, node, partition, hostnames, config), hold, "
        "release, requeue, requeuehold, suspend, resume, update (a job's TimeLimit, JobName and "
        "ArrayTaskThrottle) and ping.",
        {"rmgr scontrol requeue 12", "Stop job 12 and queue it again"}, slurm::scontrol);
}
