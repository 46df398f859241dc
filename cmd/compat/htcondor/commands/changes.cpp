// Implements `condor_rm`, `condor_hold` and `condor_release`.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/changes.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/htcondor/commands/commands.hpp"
#include "cmd/compat/htcondor/query.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::htcondor {
namespace {

struct Verb {
    message::Action action;
    std::string_view name;
    std::string_view done;
};
constexpr Verb removal{message::Action::cancel, "remove", "marked for removal"};
// In HTCondor a hold also stops a running job.
constexpr Verb holding{message::Action::requeue, "hold", "held"};
constexpr Verb release{message::Action::release, "release", "released"};

// Returns false if the action applied to no job.
bool apply(Client& client, const Verb& verb, const Query& query, const Selector& select) {
    Selector chosen;
    bool was_left_in_queue = false;
    for_each_entry(client, select, query.has_constraint() ? Tasks::each : Tasks::waiting_together,
                   [&](const Entry& entry) {
                       if (query.has_constraint() && !query.passes(ad_of(entry))) return;
                       was_left_in_queue =
                           was_left_in_queue || (verb.action == removal.action &&
                                                 (query.has("forcex") || entry.tag("stays")));
                       if (has_ended(entry.job.state) ||
                           (verb.action == release.action && entry.job.state != JobState::held))
                           return;
                       chosen.ids.push_back(entry.id());
                       if (query.has_constraint() && entry.job.task)
                           chosen.tasks.push_back({entry.id(), *entry.job.task, *entry.job.task});
                   });
    if (!query.has_constraint() && !chosen.ids.empty()) chosen.tasks = select.tasks;
    const message::Changed reply =
        change(client, {.action = verb.action, .select = chosen, .hold = true});
    if (!reply.refusals.empty() && verb.action != removal.action)
        throw Error{ErrorKind::refused, reply.refusals.front()};
    return !chosen.ids.empty() || was_left_in_queue;
}

int change_named(Client& client, const Verb& verb, const Query& query, const std::string& word) {
    const JobName name{word};
    Selector select{.ended = name.cluster ? std::nullopt : std::optional{false}};
    const bool is_done = name.narrow(client, select) && apply(client, verb, query, select);
    const std::string jobs = name.cluster
                                 ? fmt::format("jobs in cluster {}", *name.cluster)
                                 : fmt::format("jobs of user \"{}\"", printable(name.user));
    if (!is_done)
        return failure(name.process ? fmt::format("Job {} not found", word)
                                    : fmt::format("Couldn't find/{} all {}", verb.name, jobs));
    cli::print(name.process ? fmt::format("Job {} {}\n", word, verb.done)
                            : fmt::format("All {} have been {}\n", jobs, verb.done));
    return exit_done;
}

template <const Verb& Wanted>
int change_all(const Arguments& arguments) {
    const Query query{arguments, "a|ll f|orcex r|eason= su|bcode="};
    if (query.operands.empty() && !query.has("all") && !query.has_constraint())
        return failure("You did not specify any jobs");
    TargetInstance target = query.target();
    int code = exit_done;
    for (const std::string& word : query.operands)
        code = std::max(code, change_named(target.client(), Wanted, query, word));
    if (!query.operands.empty()) return code;
    const std::string jobs = query.has_constraint()
                                 ? fmt::format("jobs matching constraint ({})",
                                               printable(query.value("constraint").value_or("")))
                                 : "jobs";
    if (!apply(target.client(), Wanted, query, {.ended = false, .own = true}))
        return failure(fmt::format("Couldn't find/{} all {}", Wanted.name, jobs));
    cli::print(fmt::format("All {} have been {}\n", jobs, Wanted.done));
    return exit_done;
}

constexpr std::string_view job_operands = "CLUSTER[.PROC]|USER...";

}  // namespace
}  // namespace rmgr::compat::htcondor

namespace rmgr::compat {

cli::Command condor_rm_command() {
    return foreign_command(htcondor::job_operands,
                           "Cancels jobs. -all selects all your jobs, and -constraint those "
                           "that match an expression.",
                           {"rmgr condor_rm 12.3", "Cancel one job of a cluster"},
                           htcondor::change_all<htcondor::removal>);
}

cli::Command condor_hold_command() {
    return foreign_command(
        htcondor::job_operands,
        "Holds jobs, which are selected as with condor_rm. A running job is stopped, "
        "and starts from the beginning when it is released.",
        {"rmgr condor_hold 12", "Hold a cluster"}, htcondor::change_all<htcondor::holding>);
}

cli::Command condor_release_command() {
    return foreign_command(htcondor::job_operands,
                           "Releases held jobs, which are selected as with condor_rm.",
                           {"rmgr condor_release -all", "Release all your jobs"},
                           htcondor::change_all<htcondor::release>);
}

}  // namespace rmgr::compat
