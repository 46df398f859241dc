// The `simulate` command.
#include <fmt/core.h>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/options/option_values.hpp"
#include "cmd/api/options/time_values.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/table.hpp"
#include "cmd/cli/simulate/own_history.hpp"
#include "cmd/cli/simulate/swf.hpp"
#include "core/base/text.hpp"
#include "core/config/config.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

constexpr auto policy_names = names(Policy{});

std::vector<Policy> chosen_policies(const Arguments& arguments) {
    std::vector<Policy> policies;
    const std::string list = arguments.has("policy") ? join(arguments.values("policy"), ",")
                                                     : "fcfs,easy,hybrid,conservative,adaptive";
    for (const std::string_view word : split(list, ','))
        policies.push_back(parse_name<Policy>(word, "a policy"));
    return policies;
}

void check_source(const Arguments& arguments) {
    const bool history = arguments.has("history");
    if (arguments.operands.size() != (history ? 0 : 1)) {
        throw Error{ErrorKind::usage, "simulate needs either a trace or --history",
                    "name an SWF trace, or give --history"};
    }
    if (arguments.has(history ? "cpus" : "since")) {
        throw Error{ErrorKind::usage,
                    history ? "--cpus is for a trace" : "--since is for --history", "leave it out"};
    }
}

// A trace is replayed as in published studies: without fair share, and with no grace period.
Policies policies_for(const Arguments& arguments) {
    const auto path = arguments.value("config");
    if (path && !path_exists(*path))
        throw system_failure("cannot read " + in_quotes(*path), errno, "give --config a TOML file");
    if (arguments.has("history"))
        return (path ? load_config(*path) : load_config(chosen_instance(arguments))).policies;
    Policies policies =
        path ? load_config(*path).policies : Policies{.fair_share = {.enabled = false}};
    policies.grace = {};
    return policies;
}

Workload workload_for(const Arguments& arguments, const Policies& policies) {
    if (arguments.has("history")) {
        const auto since = arguments.value("since");
        const auto from = since ? std::optional{parse_since(*since, wall_time())} : std::nullopt;
        Client client{chosen_instance(arguments)};
        return read_history(client, from);
    }
    const auto cpus = arguments.value("cpus");
    Workload workload = read_swf(arguments.operands.front(),
                                 cpus ? std::optional{parse_count(*cpus, "CPUs")} : std::nullopt);
    for (TraceJob& job : workload.jobs) job.spec.owner.queue = policies.scheduler.default_queue;
    return workload;
}

void print_table(const std::vector<Metrics>& results) {
    using enum Column::Kind;
    Table table{{{"POLICY"},
                 {"JOBS", number},
                 {"MEAN WAIT", number},
                 {"MEDIAN", number},
                 {"95%", number},
                 {"LONGEST", number},
                 {"SLOWDOWN", number},
                 {"UTILIZATION", number}},
                Screen::of_stdout()};
    for (const Metrics& result : results) {
        table.add({{std::string{name_of(result.policy)}},
                   {std::to_string(result.jobs)},
                   {format_duration(result.mean_wait)},
                   {format_duration(result.median_wait)},
                   {format_duration(result.p95_wait)},
                   {format_duration(result.max_wait)},
                   {fmt::format("{:.1f}", result.mean_bounded_slowdown)},
                   {percent_text(result.utilization)}});
    }
    print(table.render());
    if (const std::int64_t dropped = results.front().dropped; dropped > 0)
        note(fmt::format("left out {} that never ran, or could not fit", counted(dropped, "job")));
}

int simulate(const Arguments& arguments) {
    check_source(arguments);
    const std::vector<Policy> chosen = chosen_policies(arguments);
    Policies policies = policies_for(arguments);
    const Workload workload = workload_for(arguments, policies);
    for (auto& [name, queue] : policies.queues) queue.policy.reset();
    std::vector<Metrics> results;
    for (const Policy policy : chosen) {
        policies.scheduler.policy = policy;
        results.push_back(replay(workload, policies));
    }
    if (!arguments.has("json")) {
        print_table(results);
    } else if (results.size() == 1) {
        print_json(results.front());
    } else {
        print_json(results);
    }
    return exit_done;
}

}  // namespace

Command simulate_command() {
    return {
        .operands = "[TRACE]",
        .description =
            "Replays past jobs through the broker's own scheduler, once for each policy, and "
            "compares how long the jobs waited. It runs no job, and changes no instance.\n\n"
            "TRACE is a file in the Standard Workload Format, plain or compressed with gzip; - is "
            "standard input. With --history, it replays this instance's ended jobs instead, with "
            "the instance's nodes, queues and fair share.\n\n"
            "SLOWDOWN is the mean of (wait + run time) / run time, where a run counts as at least "
            "10s.",
        .options = {{"policy",
                     0,
                     "NAME,...",
                     "Only these policies (default: all five)",
                     Offer::choices,
                     {policy_names.begin(), policy_names.end()}},
                    {"history", 0, "", "Replay this instance's own history"},
                    {"since", 0, "WHEN", "Only jobs submitted since: 30d, 2026-01-01"},
                    {"cpus", 'c', "N", "The CPUs of the trace's machine (default: its MaxProcs)"},
                    {"config", 0, "FILE", "Take settings, queues and shares from FILE",
                     Offer::file},
                    json_option()},
        .examples = {{"rmgr simulate --history --since 30d",
                      "Try every policy on last month's jobs"},
                     {"rmgr simulate --history --config new.toml", "Try other queues and weights"},
                     {"rmgr simulate trace.swf.gz --policy easy --json",
                      "Print one policy's result, for a script"}},
        .offer = Offer::file,
        .run = simulate,
    };
}

}  // namespace rmgr::cli
