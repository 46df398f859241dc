// The `resource` command.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/operations/resource_tree.hpp"
#include "cmd/api/options/option_values.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/receipt.hpp"
#include "cmd/cli/resource/list.hpp"
#include "cmd/cli/resource/reservation_options.hpp"
#include "cmd/cli/resource/tree.hpp"
#include "core/base/text.hpp"
#include "core/messages/resources.hpp"
#include "core/messages/tokens.hpp"

namespace rmgr::cli {
namespace {

// An empty list is refused, because it would drain the whole node.
message::DrainChange drain_change(const Arguments& arguments) {
    message::DrainChange change{.reason = arguments.value("reason").value_or("")};
    for (const std::string& list : arguments.values("cpus")) {
        const auto cpus = RangeSet::from_text(list);
        if (!cpus || cpus->empty()) {
            throw Error{ErrorKind::usage, fmt::format("{} is not a list of CPUs", in_quotes(list)),
                        "write it like 0-3,8; 'rmgr resource tree' shows their numbers"};
        }
        change.cpus.add(*cpus);
    }
    constexpr std::int64_t most_gpus_in_range = 1000;
    for (const std::string& list : arguments.values("gpus")) {
        for (const std::string_view gpu : split(list, ',')) {
            const auto range = RangeSet::from_text(gpu);
            if (gpu.empty()) {
                throw Error{ErrorKind::usage,
                            fmt::format("{} is not a list of GPUs", in_quotes(list)),
                            "write it like 0,2; 'rmgr resource list' shows their numbers"};
            }
            if (!range || range->size() > most_gpus_in_range) {
                change.gpus.emplace_back(gpu);
                continue;
            }
            range->for_each(
                [&](std::int64_t index) { change.gpus.push_back(std::to_string(index)); });
        }
    }
    return change;
}

// Jobs that are not pinned leave drained CPUs automatically, as long as other CPUs remain.
HolderTest holds_what_is_drained(const Drain& drain, std::int64_t cpus) {
    return [drain, cpus](const message::Holder& holder) {
        return drain.whole || drain.cpus.size() >= cpus ||
               !holder.grant.pinned.value_or(RangeSet{}).shared_with(drain.cpus).empty() ||
               std::ranges::any_of(drain.gpus,
                                   [&](const std::string& id) { return holds_gpu(id)(holder); });
    };
}

// A job that drains its own node waits only for the other jobs.
void leave_out_own_task(std::vector<message::Holder>& holders, const Instance& instance) {
    const std::optional<JobId> job = enclosing_job(instance);
    std::erase_if(holders, [&](const message::Holder& holder) {
        return holder.job == job && (!holder.task || holder.task == enclosing_task());
    });
}

// This follows events and not the ends of jobs, because a task can also leave by being requeued.
void await_drain(Client& client, const message::Resources& request, Deadline deadline) {
    message::Events next_events{.after = client.call(message::Events{.last = 0}).cursor,
                                .wait = true};
    for (bool first = true;; first = false) {
        message::NodeReport node = client.call(request).pool.nodes.at(0);
        if (!node.drain)
            throw Error{ErrorKind::refused, "the node was undrained during the wait",
                        "'rmgr events' says when"};
        leave_out_own_task(node.holders, client.instance());
        const std::string jobs =
            holders_text(node.holders, holds_what_is_drained(*node.drain, node.cpus));
        if (jobs.empty()) return;
        if (first) note(fmt::format("waiting for job {}; Ctrl-C leaves the drain in place", jobs));
        try {
            next_events.after = client.call(next_events, deadline).cursor;
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::timeout) throw;
            throw Error{ErrorKind::timeout,
                        fmt::format("the time ran out before job {} ended", jobs),
                        "the drain stays until 'rmgr resource undrain'"};
        }
    }
}

void note_drains(const message::PoolReport& pool) {
    for (const message::NodeReport& node : pool.nodes) {
        const std::string name = printable(node.name);
        if (!node.drain) {
            note(name + " is no longer drained");
        } else if (node.drain->whole) {
            note(name + " is drained, so no new jobs will start on it");
        } else {
            note(fmt::format("part of {} is drained, so new jobs will not use {}", name,
                             drain_text(*node.drain)));
        }
        if (node.drain && !node.holders.empty()) note("jobs that have already started continue");
    }
}

int reserve(const Arguments& arguments) {
    const message::Reserved reply =
        Client{chosen_instance(arguments)}.call(reservation_of(arguments));
    print_receipt((arguments.has("json") ? to_json(reply) : std::to_string(reply.id)) + '\n',
                  fmt::format("reservation {} was made", reply.id));
    std::vector<std::string> ids;
    ids.reserve(reply.overrunning.size());
    for (const JobId id : reply.overrunning) ids.push_back(std::to_string(id));
    if (!ids.empty())
        note("these jobs may still run when it begins, and will not be ended: " + some_of(ids, 10));
    return exit_done;
}

int unreserve(const Arguments& arguments) {
    const message::Unreserve request{parse_number(arguments.operands.front(), 1, most_tasks)};
    const message::Reserved reply = Client{chosen_instance(arguments)}.call(request);
    arguments.has("json") ? print_json(reply)
                          : note(fmt::format("removed reservation {}", reply.id));
    return exit_done;
}

template <bool removes>
int give_up_node(const Arguments& arguments) {
    const std::string& node = arguments.operands.back();
    const message::GivenUp reply =
        Client{chosen_instance(arguments)}.call(message::GiveUp{node, removes});
    if (arguments.has("json")) print_json(reply);
    if (reply.ended > 0 || !removes)
        note(fmt::format("gave up {} on {}", counted(reply.ended, "task"), node));
    if (reply.removed) note("removed " + node);
    if (reply.leased == 0 && removes && !reply.removed)
        throw Error{ErrorKind::refused,
                    "a job that used this node is still ending on its other nodes",
                    "run this again in a moment"};
    if (reply.leased == 0) return exit_done;
    note(fmt::format("{} could still be running there for {}, and will be moved after that{}",
                     counted(reply.leased, "task"), format_duration(reply.lease_left),
                     removes ? "; then run this command again" : ""));
    return removes ? exit_refused : exit_done;
}

message::Resources report_request(const Arguments& arguments, bool with_layouts) {
    message::Resources request{.layouts = with_layouts};
    if (!arguments.operands.empty()) request.node = arguments.operands.front();
    return request;
}

int list_resources(const Arguments& arguments) {
    const message::PoolReport pool =
        Client{chosen_instance(arguments)}.call(report_request(arguments, false)).pool;
    print(arguments.has("json") ? to_json(pool) + '\n' : resource_list(pool, Screen::of_stdout()));
    return exit_done;
}

int print_resource_tree(const Arguments& arguments) {
    const message::ResourceReport report =
        Client{chosen_instance(arguments)}.call(report_request(arguments, true));
    print(arguments.has("json") ? to_json(pool_tree(report)) + '\n'
                                : resource_tree(report, Screen::of_stdout()));
    return exit_done;
}

template <bool drains>
int change_drain(const Arguments& arguments) {
    if (arguments.has("timeout") && !arguments.has("wait"))
        throw Error{ErrorKind::usage, "--timeout works only with --wait", "add --wait"};
    const message::Resources request = report_request(arguments, false);
    message::DrainChange change = drain_change(arguments);
    change.node = request.node;
    change.drain = drains;
    const Deadline deadline = chosen_deadline(arguments);
    Client client{chosen_instance(arguments)};
    client.call(change);
    if (arguments.has("wait")) await_drain(client, request, deadline);
    const message::PoolReport pool = client.call(request).pool;
    arguments.has("json") ? print_json(pool) : note_drains(pool);
    return exit_done;
}

}  // namespace

Command resource_command() {
    const Option cpus{"cpus", 0, "LIST", "Only these CPUs, such as 0-3,8"};
    const Option gpus{"gpus", 0, "LIST", "Only these GPUs, by number or id"};
    return {
        .description =
            "Shows the CPUs, memory, GPUs and counted resources of each node, or takes some of "
            "them "
            "out of use. You can leave out NODE if there is only one.\n\n"
            "A drain keeps new jobs off a node, or off some of its CPUs or GPUs. Running jobs "
            "continue. The drain stays, even after a restart, until you undrain the node.\n\n"
            "A reservation sets nodes aside for a period: the nodes that you name, or all of them. "
            "Only the jobs of --user may run there in that period; without --user it is a "
            "maintenance window. Other jobs do not start if they could still be running when it "
            "begins. That includes all jobs without a time limit.",
        .options = {json_option()},
        .subcommands =
            {{.name = "list",
              .operands = "[NODE]",
              .description = "Show what is free, in use or drained",
              .run = list_resources},
             {.name = "tree",
              .operands = "[NODE]",
              .description = "Show the same by socket, NUMA node, cache and core",
              .run = print_resource_tree},
             {.name = "drain",
              .operands = "[NODE]",
              .description = "Start no new jobs on a node",
              .options = {cpus,
                          gpus,
                          {"reason", 0, "TEXT", "Record why it is drained"},
                          {.name = "wait", .help = "Wait until the jobs there have ended"},
                          {"timeout", 0, "DURATION",
                           "Stop waiting after this long, with exit code 124"}},
              .run = change_drain<true>},
             {.name = "undrain",
              .operands = "[NODE]",
              .description = "Use a drained node again",
              .options = {cpus, gpus},
              .run = change_drain<false>},
             {.name = "reserve",
              .operands = "[NODE...]",
              .description = "Make a reservation, and print its id",
              .options = {{"begin", 0, "WHEN",
                           "Begin then, such as 18:00 or 2026-01-31T14:00 (default: now)"},
                          {"time", 0, "DURATION", "Reserve for this long"},
                          {"end", 0, "WHEN", "Reserve until then"},
                          {"user", 0, "NAME,...", "Reserve for these users"},
                          {"cpus", 0, "N", "Reserve only N CPUs of each node"},
                          {"mem", 0, "SIZE", "Reserve only this much memory of each node"},
                          {"gpus", 0, "N", "Reserve only N GPUs of each node"},
                          {"reason", 0, "TEXT", "Record why it is reserved"}},
              .run = reserve},
             {.name = "unreserve",
              .operands = "ID",
              .description = "Remove a reservation",
              .run = unreserve},
             {.name = "give-up",
              .operands = "NODE",
              .description = "Record the jobs of an unreachable node as lost",
              .run = give_up_node<false>},
             {.name = "remove",
              .operands = "NODE",
              .description = "Give up a node, and remove it from the pool",
              .run = give_up_node<true>}},
        .default_subcommand = "list",
        .examples = {{"rmgr resource list", "See what is free, and which jobs hold the rest"},
                     {"rmgr resource tree", "See which CPUs share a cache or a socket"},
                     {"rmgr resource drain --cpus 4-7 --reason 'video call'",
                      "Keep four CPUs for yourself"},
                     {"rmgr resource drain box --wait && ssh box sudo reboot",
                      "Reboot a machine after its jobs have ended"},
                     {"rmgr resource undrain", "Let jobs use the whole machine again"},
                     {"rmgr resource reserve --begin 18:00 --time 2h",
                      "Plan a maintenance window"}},
    };
}

}  // namespace rmgr::cli
