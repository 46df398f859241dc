#include <fmt/core.h>

#include "cmd/cli/commands.hpp"
#include "cmd/cli/input/selection.hpp"
#include "cmd/cli/view/job_text.hpp"
#include "cmd/cli/view/table.hpp"
#include "core/text.hpp"

namespace rmgr::cli {
namespace {

std::vector<Cell> row_of(const JobRecord& job) {
    std::string time = duration_text(time_run(job));
    if (job.request.time_limit) time += '/' + format_duration(*job.request.time_limit);
    return {{std::to_string(job.id.value_or(0))},
            {printable(job.name)},
            {std::string{name_of(job.state)}, colour_of(job.state)},
            {std::to_string(job.request.cpus)},
            {size_text(job.request.memory)},
            {time},
            {shell_line(job.command)},
            {job.reason ? short_reason(job) : printable(job.detail.value_or("")), Colour::dim}};
}

int queue(const Arguments& arguments) {
    Selector select = chosen_jobs(arguments);
    if (!arguments.has("all") && select.states.empty()) select.ended = false;
    Client client{chosen_instance(arguments)};
    if (arguments.has("json")) {
        print_jobs_as_json(client, select);
        return exit_done;
    }

    using enum Column::Kind;
    Table table{{{"ID", number},
                 {"NAME", prose},
                 {"STATE"},
                 {"CPUS", number},
                 {"MEM", number},
                 {"TIME", number},
                 {"COMMAND", prose},
                 {.heading = "NOTE", .kind = prose, .narrowest = 26}},
                Screen::of_stdout()};
    for_each_page(client, {.select = select}, {}, [&](const std::vector<JobRecord>& jobs) {
        for (const JobRecord& job : jobs) table.add(row_of(job));
        print(table.render());
    });
    if (table.empty()) {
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
            "long a job has run, over its limit if it has one. NOTE says why a job waits.",
        .options = with_filters("Ended jobs too", {json_option()}),
        .examples = {{"rmgr queue", "See what runs and what waits"},
                     {"rmgr queue --state running,paused", "Only the jobs that have started"},
                     {"rmgr queue --json | jq '.[].id'", "List the ids, for a script"}},
        .offer = Offer::unfinished_job,
        .run = queue,
    };
}

}  // namespace rmgr::cli
