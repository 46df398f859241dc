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

enum class Verb : std::uint8_t { list, tree, drain, undrain, reserve, unreserve, give_up, remove };
constexpr auto names(Verb /*tag*/) {
    return name_list("list", "tree", "drain", "undrain", "reserve", "unreserve", "give-up",
                     "remove");
}
constexpr auto verbs = names(Verb{});

Verb verb_of(const Arguments& arguments) {
    if (arguments.operands.empty()) return Verb::list;
    const std::string& word = arguments.operands.front();
    if (const auto verb = from_name<Verb>(word)) return *verb;
    const auto meant = nearest(word, verbs);
    throw Error{ErrorKind::usage, fmt::format("resource cannot do {}", in_quotes(word)),
                meant ? fmt::format("did you mean 'rmgr resource {}'?", *meant)
                      : "use list, tree, drain, undrain, reserve, unreserve, give-up or remove"};
}

void check_usage(Verb verb, const Arguments& arguments) {
    if (verb == Verb::unreserve && arguments.operands.size() != 2) {
        throw Error{ErrorKind::usage, "resource unreserve takes one reservation's id",
                    "'rmgr resource list' shows them"};
    }
    if (verb != Verb::reserve && arguments.operands.size() > 2) {
        throw Error{ErrorKind::usage, "several nodes were named",
                    "give one, and its CPUs with --cpus or its cards with --gpus"};
    }
    for (const std::string_view option : name_list("cpus", "gpus", "reason", "mem", "begin", "end",
                                                   "time", "user", "wait", "timeout")) {
        const bool picks = option == "cpus" || option == "gpus";
        const bool drains = picks || option == "reason" || option == "wait" || option == "timeout";
        const bool taken = (verb == Verb::drain && drains) || (verb == Verb::undrain && picks) ||
                           (verb == Verb::reserve && (picks || option == "reason" || !drains));
        if (taken || !arguments.has(option)) continue;
        throw Error{ErrorKind::usage,
                    fmt::format("resource {} takes no --{}", name_of(verb), option),
                    fmt::format("that is for 'rmgr resource {}'", drains ? "drain" : "reserve")};
    }
    if (arguments.has("timeout") && !arguments.has("wait"))
        throw Error{ErrorKind::usage, "--timeout limits a wait", "add --wait"};
}

// An empty list must not come to mean the whole node.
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
    constexpr std::int64_t most_cards = 1000;
    for (const std::string& list : arguments.values("gpus")) {
        for (const std::string_view card : split(list, ',')) {
            const auto range = RangeSet::from_text(card);
            if (card.empty()) {
                throw Error{ErrorKind::usage,
                            fmt::format("{} is not a list of GPUs", in_quotes(list)),
                            "write it like 0,2; 'rmgr resource list' shows their numbers"};
            }
            if (!range || range->size() > most_cards) {
                change.gpus.emplace_back(card);
                continue;
            }
            range->for_each(
                [&](std::int64_t index) { change.gpus.push_back(std::to_string(index)); });
        }
    }
    return change;
}

// Jobs that are not pinned move off drained CPUs by themselves, if any are left.
HolderTest holds_what_is_drained(const Drain& drain, std::int64_t cpus) {
    return [drain, cpus](const message::Holder& holder) {
        return drain.whole || drain.cpus.size() >= cpus ||
               !holder.grant.pinned.value_or(RangeSet{}).shared_with(drain.cpus).empty() ||
               std::ranges::any_of(drain.gpus,
                                   [&](const std::string& id) { return holds_gpu(id)(holder); });
    };
}

// A job may drain its own node, and then waits for the others.
void leave_out_own_task(std::vector<message::Holder>& holders, const Instance& instance) {
    const std::optional<JobId> job = enclosing_job(instance);
    std::erase_if(holders, [&](const message::Holder& holder) {
        return holder.job == job && (!holder.task || holder.task == enclosing_task());
    });
}

// A task may also leave by being queued again, so this goes by events and not by jobs' ends.
void await_drain(Client& client, const message::Resources& request, Deadline deadline) {
    message::Events news{.after = client.call(message::Events{.last = 0}).cursor, .wait = true};
    for (bool first = true;; first = false) {
        message::NodeReport node = client.call(request).pool.nodes.at(0);
        if (!node.drain)
            throw Error{ErrorKind::refused, "the drain was lifted meanwhile",
                        "'rmgr events' says when"};
        leave_out_own_task(node.holders, client.instance());
        const std::string jobs =
            holders_text(node.holders, holds_what_is_drained(*node.drain, node.cpus));
        if (jobs.empty()) return;
        if (first) note(fmt::format("waiting for job {}; Ctrl-C leaves the drain in place", jobs));
        try {
            news.after = client.call(news, deadline).cursor;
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
        note(node.drain
                 ? fmt::format("drained on {}: {}", printable(node.name), drain_text(*node.drain))
                 : fmt::format("all of {} is in use again", printable(node.name)));
        if (node.drain && !node.holders.empty()) note("jobs that have started run on");
    }
}

int change_reservations(Verb verb, const Arguments& arguments) {
    Client client{chosen_instance(arguments)};
    const message::Reserved reply = verb == Verb::reserve
                                        ? client.call(reservation_of(arguments))
                                        : client.call(message::Unreserve{parse_number(
                                              arguments.operands.back(), 1, most_tasks)});
    if (verb == Verb::reserve) {
        print_receipt((arguments.has("json") ? to_json(reply) : std::to_string(reply.id)) + '\n',
                      fmt::format("reservation {} was made", reply.id));
    } else if (arguments.has("json")) {
        print_json(reply);
    } else {
        note(fmt::format("removed reservation {}", reply.id));
    }
    std::vector<std::string> ids;
    ids.reserve(reply.overrunning.size());
    for (const JobId id : reply.overrunning) ids.push_back(std::to_string(id));
    if (!ids.empty())
        note("these jobs may still run when it begins, and will not be ended: " + some_of(ids, 10));
    return exit_done;
}

int give_up(Verb verb, const Arguments& arguments) {
    if (arguments.operands.size() != 2)
        throw Error{ErrorKind::usage, fmt::format("resource {} takes a node's name", name_of(verb)),
                    "'rmgr status' shows which are unreachable"};
    const std::string& node = arguments.operands.back();
    const message::GivenUp reply =
        Client{chosen_instance(arguments)}.call(message::GiveUp{node, verb == Verb::remove});
    if (arguments.has("json")) print_json(reply);
    if (reply.ended > 0 || verb == Verb::give_up)
        note(fmt::format("gave up {} on {}", counted(reply.ended, "task"), node));
    if (reply.removed) note("removed " + node);
    if (reply.leased == 0 && verb == Verb::remove && !reply.removed)
        throw Error{ErrorKind::refused, "a job that it had a part in is ending on its other nodes",
                    "run this again in a moment"};
    if (reply.leased == 0) return exit_done;
    note(fmt::format("{} could still be running there for {}, and will move then{}",
                     counted(reply.leased, "task"), format_duration(reply.lease_left),
                     verb == Verb::remove ? "; run this again after that" : ""));
    return verb == Verb::remove ? exit_refused : exit_done;
}

int resource(const Arguments& arguments) {
    const Verb verb = verb_of(arguments);
    check_usage(verb, arguments);
    if (verb == Verb::reserve || verb == Verb::unreserve)
        return change_reservations(verb, arguments);
    if (verb == Verb::give_up || verb == Verb::remove) return give_up(verb, arguments);
    message::Resources request{.layouts = verb == Verb::tree};
    if (arguments.operands.size() == 2) request.node = arguments.operands.back();
    const bool changes = verb == Verb::drain || verb == Verb::undrain;
    Client client{chosen_instance(arguments)};
    if (changes) {
        message::DrainChange change = drain_change(arguments);
        change.node = request.node;
        change.drain = verb == Verb::drain;
        const Deadline deadline = chosen_deadline(arguments);
        client.call(change);
        if (arguments.has("wait")) await_drain(client, request, deadline);
    }

    const message::ResourceReport report = client.call(request);
    if (arguments.has("json")) {
        print(verb == Verb::tree ? to_json(pool_tree(report)) + '\n' : to_json(report.pool) + '\n');
    } else if (changes) {
        note_drains(report.pool);
    } else {
        const Screen screen = Screen::of_stdout();
        print(verb == Verb::tree ? resource_tree(report, screen)
                                 : resource_list(report.pool, screen));
    }
    return exit_done;
}

}  // namespace

Command resource_command() {
    return {
        .operands = "[list|tree|drain|undrain|reserve|unreserve|give-up|remove] [NODE|ID]",
        .description =
            "'resource list' shows what is free, which jobs hold the rest, and what is drained: "
            "CPUs, memory, each GPU and each counted resource. 'resource tree' shows the same on "
            "the machine's sockets, NUMA nodes, caches and cores.\n\n"
            "'resource drain' keeps new jobs off a node, or off some of its CPUs or GPUs, until "
            "'resource undrain'. Jobs that have started run on, and a drain outlasts restarts. The "
            "node's name may be left out if there is only one.\n\n"
            "'resource reserve' sets the named nodes, or all, aside for a time, and prints an id "
            "for 'resource unreserve'. With --cpus, --mem or --gpus it takes that much of each. "
            "Only the jobs of --user may use it; with no user it is a maintenance window. Other "
            "jobs that could overrun into it do not start, which includes those with no time "
            "limit.\n\n"
            "'resource give-up' records the jobs of an unreachable node as lost. 'resource remove' "
            "also takes it out of the pool, and frees its name.",
        .options = {{"cpus", 0, "LIST", "Drain these CPUs, such as 0-3,8; or reserve this many"},
                    {"gpus", 0, "LIST", "Drain these GPUs, by number or id; or reserve this many"},
                    {.name = "wait", .help = "Return only once no job holds what is drained"},
                    {"timeout", 0, "DURATION", "Stop waiting after this long, with exit code 124"},
                    {"mem", 0, "SIZE", "Reserve this much memory"},
                    {"begin", 0, "WHEN",
                     "Reserve from then (default: now): 18:00, 2026-01-31T14:00"},
                    {"time", 0, "DURATION", "Reserve for this long"},
                    {"end", 0, "WHEN", "Reserve until then"},
                    {"user", 0, "NAME,...", "Reserve for these users"},
                    {"reason", 0, "TEXT", "Why it is drained or reserved, for whoever looks"},
                    json_option()},
        .examples = {{"rmgr resource list", "See what is free, and who holds the rest"},
                     {"rmgr resource tree", "See which CPUs share a cache or a socket"},
                     {"rmgr resource drain --cpus 4-7 --reason 'video call'",
                      "Keep four CPUs for yourself"},
                     {"rmgr resource drain box --wait && ssh box sudo reboot",
                      "Reboot a machine once its jobs have ended"},
                     {"rmgr resource undrain", "Give everything back"},
                     {"rmgr resource reserve --begin 18:00 --time 2h",
                      "Plan a maintenance window"}},
        .offer = Offer::choices,
        .choices = {verbs.begin(), verbs.end()},
        .run = resource,
    };
}

}  // namespace rmgr::cli
