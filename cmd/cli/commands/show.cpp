// The `show` command.
#include "cmd/api/operations/job_queries.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/jobs/show_text.hpp"
#include "cmd/client/perform.hpp"
#include "cmd/client/records.hpp"

namespace rmgr::cli {
namespace {

int show(const Arguments& arguments) {
    const Selector select = required_jobs(arguments);
    const bool json = arguments.has("json");
    const bool sole = names_one(arguments, select);
    const Screen screen = Screen::of_stdout();
    Client client{chosen_instance(arguments)};
    JsonList list;
    bool first = true;
    for_each_record(client, {.select = select}, {}, [&](JobRecord& job) {
        if (json) {
            job = perform(client, op::AddLiveUsage{std::move(job)});
            sole ? print_json(job) : list.print_page(std::vector{job});
            return;
        }
        print((std::exchange(first, false) ? "" : "\n") +
              show_text(client, std::move(job), screen));
    });
    if (json && !sole) list.finish();
    if (!json && first) note("no jobs match");
    return exit_done;
}

}  // namespace

Command show_command() {
    return {
        .operands = "ID...",
        .description =
            "Shows the details of a job, or of a task such as 12.3: its command, its files, the "
            "resources that it asked for and got, its limits, and what it has used. You can paste "
            "the command into a shell.\n\n"
            "For a pending job, it says why the job is waiting. For a failed job, it says why the "
            "job failed, and prints the last error lines. For an array, it gives a summary and the "
            "first failures.\n\n"
            "JSON is one object for one job or task. It is a list for several ids, a range or a "
            "filter.",
        .options = with_filters("Every job", {json_option()}),
        .examples = {{"rmgr show 12", "See what happened to job 12"},
                     {"rmgr show 12.3", "Show one task of an array, with its attempts"},
                     {"rmgr show --json 12 | jq .usage.peak_memory_bytes", "Read its peak memory"}},
        .offer = Offer::any_job,
        .run = show,
    };
}

}  // namespace rmgr::cli
