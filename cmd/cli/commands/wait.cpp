// The `wait` command.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/operations/wait.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/wait/waiter.hpp"
#include "cmd/client/records.hpp"

namespace rmgr::cli {
namespace {

RangeSet wait_for_chosen(Waiter& waiter, const Selector& select, std::optional<JobId> own_job) {
    const std::optional<TaskId> own_task = enclosing_task();
    for (const TaskRange& range : select.tasks) {
        if (range.job != own_job || own_task < range.first || own_task > range.last) continue;
        throw Error{
            ErrorKind::refused,
            fmt::format("task {}.{} cannot wait for itself", range.job, own_task.value_or(0)),
            "name only other tasks"};
    }
    RangeSet ids = without_own_job(waiter.select(select), select, own_job);
    // A mistyped name must not let `rmgr wait --name NAME && next` go on.
    Selector in_any_state = select;
    in_any_state.states.clear();
    if (ids.empty() && select.name && !own_job && waiter.select(in_any_state).empty()) {
        throw Error{ErrorKind::not_found, "no jobs match that name",
                    "'rmgr queue' and 'rmgr history' list the names"};
    }
    if (ids.empty()) note("no jobs match");
    waiter.wait_for(ids, select.tasks);
    return ids;
}

void print_as_json(Client& client, const RangeSet& ids, const std::vector<TaskRange>& tasks) {
    JsonList list;
    for_each_selector(ids, tasks, [&](Selector select) {
        for_each_record(client, {.select = std::move(select)}, {},
                        [&](const JobRecord& job) { list.print_page(std::vector{job}); });
        return true;
    });
    list.finish();
}

int wait(const Arguments& arguments) {
    Selector select = chosen_jobs(arguments);
    select.own = true;
    const bool checks_success = !select.ids.empty() || has_filters(arguments);
    const Deadline deadline = chosen_deadline(arguments);
    Client client{chosen_instance(arguments)};
    Waiter waiter{client, deadline};
    const std::optional<JobId> own_job = enclosing_job(client.instance());
    const RangeSet ids =
        checks_success
            ? wait_for_chosen(waiter, select, own_job)
            : waiter.wait_until_none({.ended = false, .submitted_by = own_job, .own = true});
    if (arguments.has("json")) print_as_json(client, ids, select.tasks);
    return checks_success && !waiter.all_succeeded() ? exit_refused : exit_done;
}

}  // namespace

Command wait_command() {
    return {
        .operands = "[ID...]",
        .description =
            "With ids or filters, waits for those jobs. It exits with 1 unless all of them "
            "succeeded, including those that had already ended.\n\n"
            "Without ids or filters, waits until you have no unfinished jobs, and exits with 0, "
            "like the shell's wait. Inside a job, it waits only for the jobs that this job "
            "submitted.\n\n"
            "On a terminal it shows a progress bar, with the rate and the time left. At the end it "
            "summarizes the failures, with their last error lines. A task that will be retried "
            "does not count as failed yet.",
        .options =
            with_filters("Every job, ended ones included",
                         {{"timeout", 0, "DURATION", "Give up after this long, with exit code 124"},
                          {.name = "json", .help = "Print the jobs as JSON once they have ended"}}),
        .examples = {{"rmgr wait", "Wait until the queue is empty"},
                     {"rmgr wait 12 13 && ./report.sh", "Continue only if both jobs succeed"},
                     {"rmgr wait 12.1-10", "Wait for the first ten tasks of an array"},
                     {"rmgr wait --name 'align-*' --timeout 1h", "Wait for at most an hour"}},
        .offer = Offer::unfinished_job,
        .run = wait,
    };
}

}  // namespace rmgr::cli
