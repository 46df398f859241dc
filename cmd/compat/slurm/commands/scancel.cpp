// Implements `scancel`, which cancels or signals jobs.
#include <algorithm>
#include <csignal>

#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/changes.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/common/target_instance.hpp"
#include "cmd/compat/slurm/commands/commands.hpp"
#include "cmd/compat/slurm/filter.hpp"
#include "cmd/compat/slurm/ids.hpp"
#include "cmd/compat/slurm/options.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "exec/system/signal_names.hpp"

namespace rmgr::compat::slurm {
namespace {

// The matching tasks are named one by one, because some of Slurm's states have no selector of ours.
Selector filtered(Client& client, Selector select, const Filter& filter, bool by_state) {
    select.ended = false;
    filter.narrow(select);
    Selector chosen;
    for_each_entry(client, select, Tasks::waiting_together, [&](const Entry& entry) {
        if (!filter.passes(entry)) return;
        chosen.ids.push_back(entry.id());
        // A task may start between two listings, so tasks are named only if the filter needs it.
        if (!by_state) return;
        if (entry.job.task) chosen.tasks.push_back({entry.id(), *entry.job.task, *entry.job.task});
        if (entry.waiting.empty()) return;
        for (const Entry::Run& run : entry.waiting_numbers())
            chosen.tasks.push_back({entry.id(), run.first, run.last});
    });
    for (const TaskRange& range : select.tasks) {
        if (!by_state && std::ranges::count(chosen.ids, range.job) > 0)
            chosen.tasks.push_back(range);
    }
    return chosen;
}

// A job that has no script and was not submitted for a step is its own only step.
message::Change take_plain_jobs(Client& client, message::Change& request) {
    message::Change plain = request;
    plain.reach = SignalReach::first;
    plain.select.ids.clear();
    for (const JobRecord& job : list_jobs(client, {.ids = request.select.ids})) {
        if (find_variable(job.tags, "script") || find_variable(job.tags, "step")) continue;
        std::erase(request.select.ids, plain.select.ids.emplace_back(job.id.value()));
    }
    for (Selector* select : {&plain.select, &request.select})
        std::erase_if(select->tasks, [&](const TaskRange& range) {
            return std::ranges::count(select->ids, range.job) == 0;
        });
    return plain;
}

int scancel(const Arguments& arguments) {
    Options options{{.used = "A,account= b,batch f,full me n,name= jobname>name= w,nodelist= "
                             "p,partition= Q,quiet s,signal= t,state>states= u,user= v,verbose",
                     .ignored = "M,clusters= c,cron ctld H,hurry",
                     .refused = "i,interactive q,qos= R,reservation= wckey="}};
    const auto ids = read_command_line(options, arguments.operands);
    if (!ids) return exit_done;
    for (const GivenOption& given : options.all()) {
        if (std::ranges::count(
                name_list("account", "name", "nodelist", "partition", "states", "user"),
                given.name) > 0)
            refuse_empty_filter(given.value(), given.label());
    }
    const Filter filter{options};
    if (ids->empty() && filter.is_empty())
        throw Error{ErrorKind::usage, "No job identification provided"};
    for (const std::string& id : *ids) {
        refuse_empty_filter(id, "a job's id");
        if (id.find('.') != std::string::npos && !id.ends_with(".batch"))
            throw Error{ErrorKind::usage, "a single step cannot be cancelled",
                        "cancel its job, or send a signal to its srun"};
    }
    TargetInstance target{arguments};
    message::Change request{.select = select_ids(target.client(), *ids)};
    if (!ids->empty() && request.select.ids.empty()) return exit_done;
    if (!filter.is_empty()) {
        request.select.own = !options.has("user");
        request.select = filtered(target.client(), request.select, filter,
                                  filter.has_states() || options.has("nodelist"));
    }
    options.with({"signal"},
                 [&](const GivenOption& given) { request.signal = parse_signal(given.value()); });
    if (request.signal != 0 && request.signal != SIGKILL) request.action = message::Action::signal;
    request.reach = SignalReach::ranks;
    if (options.has("batch")) request.reach = SignalReach::first;
    if (options.has("full")) request.reach = SignalReach::tree;
    if (request.action == message::Action::signal && request.reach == SignalReach::ranks &&
        !request.select.ids.empty())
        change(target.client(), take_plain_jobs(target.client(), request));
    for (const std::string& refusal : change(target.client(), request).refusals) {
        if (options.has("verbose")) note(printable(refusal));
    }
    return exit_done;
}

}  // namespace
}  // namespace rmgr::compat::slurm

rmgr::cli::Command rmgr::compat::scancel_command() {
    return foreign_command("[ID...]",
                           "Cancels jobs or tasks, by id or by Slurm's filters. With --signal it "
                           "signals their steps instead, with -b their script, and with -f every "
                           "process. As in Slurm, it is not an error if the job has already ended.",
                           {"rmgr scancel 12_[3-9]", "Cancel some tasks of an array"},
                           slurm::scancel);
}
