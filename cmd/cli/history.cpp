#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "cmd/cli/commands.hpp"
#include "cmd/cli/input/selection.hpp"
#include "cmd/cli/view/job_text.hpp"
#include "cmd/cli/view/table.hpp"
#include "core/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::int64_t default_rows = 50;

// The time of day, or the date once that is not today's.
std::string moment_text(std::optional<WallTime> time, std::string_view now) {
    if (!time) return "-";
    const std::string text = local_time(*time);
    const std::size_t space = text.find(' ');
    return now.starts_with(text.substr(0, space)) ? text.substr(space + 1) : text.substr(0, space);
}

std::vector<Cell> row_of(const JobRecord& job, std::string_view now) {
    std::string state{name_of(job.state)};
    if (job.reason) state += ": " + short_reason(job);
    return {{std::to_string(job.id.value_or(0))}, {printable(job.name)},
            {state, colour_of(job.state)},        {moment_text(job.ended_at, now)},
            {duration_text(time_run(job))},       {duration_text(job.usage.cpu)},
            {size_text(job.usage.peak_memory)},   {shell_line(job.command)}};
}

// The id of the newest job that the latest `count` leave out, if they leave any out.
std::optional<JobId> newest_left_out(Client& client, const Selector& select, std::int64_t count) {
    std::optional<JobId> id;
    std::int64_t seen = 0;
    for_each_page(client, {.select = select, .newest_first = true}, count + 1,
                  [&](const std::vector<JobRecord>& jobs) {
                      seen += std::ssize(jobs);
                      if (seen > count) id = jobs.back().id;
                  });
    return id;
}

void print_table(Client& client, const message::List& request, std::optional<std::int64_t> limit) {
    using enum Column::Kind;
    Table table{{{"ID", number},
                 {"NAME", prose},
                 {"STATE"},
                 {"ENDED"},
                 {"TIME", number},
                 {"CPU", number},
                 {"PEAK", number},
                 {"COMMAND", prose}},
                Screen::of_stdout()};
    const std::string now = local_time(wall_time());
    for_each_page(client, request, limit, [&](const std::vector<JobRecord>& jobs) {
        for (const JobRecord& job : jobs) table.add(row_of(job, now));
        print(table.render());
    });
    if (request.from) {
        note(fmt::format("older jobs are left out; --all lists more than the latest {}",
                         limit.value_or(0)));
    } else if (table.empty()) {
        note("no ended jobs to list");
    }
}

int history(const Arguments& arguments) {
    message::List request{.select = chosen_jobs(arguments)};
    if (request.select.states.empty()) request.select.ended = true;
    const bool json = arguments.has("json");
    std::optional<std::int64_t> limit = count_option(arguments, "limit");
    if (!limit && !json && !arguments.has("all")) limit = default_rows;
    if (limit == std::numeric_limits<std::int64_t>::max()) limit.reset();

    Client client{chosen_instance(arguments)};
    if (const auto id = limit ? newest_left_out(client, request.select, *limit) : std::nullopt) {
        request.from = *id + 1;
    }
    if (json) {
        JsonList list;
        for_each_page(client, request, limit, [&](const auto& jobs) { list.print_page(jobs); });
        list.finish();
    } else {
        print_table(client, request, limit);
    }
    return exit_done;
}

}  // namespace

Command history_command() {
    return {
        .operands = "[ID...]",
        .description =
            "Lists ended jobs in the order they were submitted, with how long each ran (TIME), the "
            "CPU time that it used (CPU) and its peak memory (PEAK).\n\n"
            "The table has the latest 50. JSON has them all, unless --limit is given.",
        .options = with_filters("Every ended job, not only the latest 50",
                                {{"limit", 'n', "N", "Only the latest N"}, json_option()}),
        .examples = {{"rmgr history", "See how recent jobs ended"},
                     {"rmgr history --state failed -n 5", "The last five failures"},
                     {"rmgr history --name 'align-*' --json", "Export results, times and peaks"}},
        .offer = Offer::any_job,
        .run = history,
    };
}

}  // namespace rmgr::cli
