// The `queue` command.
#include <fmt/core.h>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/job_row.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/jobs/listing.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

std::vector<Cell> queue_row(const JobRecord& job) {
    return {{id_text(job)},
            {printable(job.name)},
            {std::string{name_of(job.state)}, colour_of(job.state)},
            {std::to_string(job.limits.cpus)},
            {size_text(job.limits.memory)},
            {time_and_limit(job, time_run(job))},
            {short_command_text(job)},
            {note_of(job), Colour::dim}};
}

int queue(const Arguments& arguments) {
    message::List request{.select = chosen_jobs(arguments), .tasks = arguments.has("tasks")};
    if (!arguments.has("all") && request.select.states.empty()) request.select.ended = false;
    Client client{chosen_instance(arguments)};
    if (print_as_data(client, request, {}, arguments)) return exit_done;

    using enum Column::Kind;
    std::vector<Column> columns{
        {"ID", number},     {"NAME", prose},
        {"STATE"},          {"CPUS", number},
        {"MEM", number},    {"TIME", number},
        {"COMMAND", prose}, {.heading = "NOTE", .kind = Column::Kind::remark, .narrowest = 26}};
    if (!print_as_table(client, request, {}, std::move(columns), queue_row)) {
        note(has_filters(arguments) ? "no jobs match"
                                    : "no unfinished jobs; 'rmgr history' lists ended ones");
    }
    return exit_done;
}

}  // namespace

Command queue_command() {
    return {
        .operands = "[ID...]",
        .description =
            "Lists the jobs that are held, pending, running or paused, oldest first. TIME is how "
            "long a job has run, followed by its time limit if it has one. NOTE says why a job is "
            "waiting.\n\n"
            "An array is one row, with the number of its tasks in each state. With --tasks, or a "
            "range such as 12.3-9, each task is a row, and --state chooses tasks.",
        .options = with_listing_options(with_filters("Also list the jobs that have ended", {})),
        .examples = {{"rmgr queue", "See which jobs are running or waiting"},
                     {"rmgr queue --state running,paused", "List only the jobs that have started"},
                     {"rmgr queue --tasks --state running 12",
                      "List the running tasks of array 12"},
                     {"rmgr queue --json | jq '.[].id'", "List the ids, for a script"}},
        .offer = Offer::unfinished_job,
        .run = queue,
    };
}

}  // namespace rmgr::cli
