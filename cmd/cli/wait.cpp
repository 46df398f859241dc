#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/commands.hpp"
#include "cmd/cli/input/selection.hpp"
#include "cmd/cli/view/output.hpp"
#include "cmd/cli/view/waiter.hpp"

namespace rmgr::cli {
namespace {

std::vector<JobId> wait_for_chosen(Waiter& waiter, const Selector& select,
                                   std::optional<JobId> own_job) {
    if (own_job && std::ranges::count(select.ids, *own_job) > 0) {
        throw Error{ErrorKind::refused, fmt::format("job {} cannot wait for itself", *own_job),
                    "without ids, wait covers the jobs that it submitted"};
    }
    std::vector<JobId> ids = waiter.select(select);
    std::erase(ids, own_job);
    if (ids.empty()) note("no jobs match");
    waiter.wait_for(ids);
    return ids;
}

// Jobs may be submitted meanwhile, not least by those waited for.
std::vector<JobId> wait_until_idle(Waiter& waiter, std::optional<JobId> own_job) {
    std::vector<JobId> all;
    for (;;) {
        const std::vector<JobId> ids = waiter.select({.ended = false, .submitted_by = own_job});
        if (ids.empty()) return all;
        waiter.wait_for(ids);
        all.insert(all.end(), ids.begin(), ids.end());
    }
}

int wait(const Arguments& arguments) {
    const Selector select = chosen_jobs(arguments);
    const bool judges = !select.ids.empty() || has_filters(arguments);
    Deadline deadline;
    if (const auto text = arguments.value("timeout")) {
        deadline = Clock::now() + parse_duration(*text);
    }
    Client client{chosen_instance(arguments)};
    Waiter waiter{client, deadline};
    const std::optional<JobId> own_job = enclosing_job(client.instance());
    const std::vector<JobId> ids =
        judges ? wait_for_chosen(waiter, select, own_job) : wait_until_idle(waiter, own_job);

    if (arguments.has("json") && ids.empty()) {
        JsonList{}.finish();
    } else if (arguments.has("json")) {
        print_jobs_as_json(client, {.ids = ids});
    }
    return judges && !waiter.all_succeeded() ? exit_refused : exit_done;
}

}  // namespace

Command wait_command() {
    return {
        .operands = "[ID...]",
        .description =
            "With ids or filters, waits for those jobs and exits 1 unless all of them succeeded, "
            "those that had already ended included.\n\n"
            "With none, waits until you have no unfinished jobs and exits 0, like the shell's "
            "wait. Inside a job, that covers only the jobs that it submitted.\n\n"
            "Either way, each job that does not succeed is named with its reason.",
        .options =
            with_filters("Every job, ended ones included",
                         {{"timeout", 0, "DURATION", "Give up after this long, with exit code 124"},
                          {.name = "json", .help = "Print the jobs as JSON once they have ended"}}),
        .examples = {{"rmgr wait", "Wait until the queue is empty"},
                     {"rmgr wait 12 13 && ./report.sh", "Go on only if both succeed"},
                     {"rmgr wait --name 'align-*' --timeout 1h", "Wait an hour at most"}},
        .offer = Offer::unfinished_job,
        .run = wait,
    };
}

}  // namespace rmgr::cli
