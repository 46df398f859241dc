// The `why` command.
#include "cmd/api/operations/job_queries.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/jobs/why_text.hpp"
#include "cmd/client/perform.hpp"
#include "cmd/client/records.hpp"

namespace rmgr::cli {
namespace {

int why(const Arguments& arguments) {
    const Selector select = parse_jobs(arguments.operands);
    if (!names_one(arguments, select))
        throw Error{ErrorKind::usage, "why takes one job or task, and not a range",
                    "write it like 'rmgr why 12'"};
    const JobId id = select.ids.front();
    Client client{chosen_instance(arguments)};
    const JobRecord job = fetch_record(
        client, id,
        select.tasks.empty() ? std::nullopt : std::optional{select.tasks.front().first});
    if (arguments.has("json")) {
        print_json(perform(client, op::Explain{job}));
    } else {
        print(why_text(client, job, Screen::of_stdout()));
    }
    return exit_done;
}

}  // namespace

Command why_command() {
    return {
        .operands = "ID",
        .description =
            "Explains what a job is waiting for: a dependency, a limit of its queue, a "
            "reservation, a drained node, or other jobs. It shows the job's place in the queue, "
            "the jobs that block it, and when it is likely to start. It also lists changes that "
            "would start the job now, and tests each one with the scheduler. For an array, it "
            "explains the next task.\n\n"
            "The estimate assumes that each job runs as long as its owner's similar jobs did, or "
            "else until its time limit. Jobs that are submitted later may change it.",
        .options = {json_option()},
        .examples = {{"rmgr why 12", "Ask why job 12 has not started"},
                     {"rmgr why 12 --json | jq .estimated_start",
                      "Get the estimate, for a script"}},
        .offer = Offer::unfinished_job,
        .run = why,
    };
}

}  // namespace rmgr::cli
