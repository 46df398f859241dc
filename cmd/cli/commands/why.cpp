// The `why` command.
#include "cmd/api/operations/job_details.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/jobs/why_text.hpp"
#include "cmd/client/records.hpp"
#include "core/messages/scheduling.hpp"

namespace rmgr::cli {
namespace {

int why(const Arguments& arguments) {
    const Selector select = parse_jobs(arguments.operands);
    if (!names_one(arguments, select))
        throw Error{ErrorKind::usage, "why explains one job or task",
                    "write it like 'rmgr why 12'"};
    const JobId id = select.ids.front();
    Client client{chosen_instance(arguments)};
    const JobRecord job = fetch_record(
        client, id,
        select.tasks.empty() ? std::nullopt : std::optional{select.tasks.front().first});
    if (arguments.has("json")) {
        print_json(explain(client, job));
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
            "Says what a job waits for: a dependency, a cap, a reservation, a drained node, or "
            "other jobs. It gives the job's place in line, the jobs in its way, when it is likely "
            "to start, and the changes that would start it now, each tried out against the "
            "scheduler. For an array, that is about its next task.\n\n"
            "The estimate takes each job to run as long as its owner's similar ones did, or else "
            "to its time limit. Jobs that come later may change it.",
        .options = {json_option()},
        .examples = {{"rmgr why 12", "Ask why job 12 has not started"},
                     {"rmgr why 12 --json | jq .estimated_start",
                      "Get the estimate, for a script"}},
        .offer = Offer::unfinished_job,
        .run = why,
    };
}

}  // namespace rmgr::cli
