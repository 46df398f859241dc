// The `history` command.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/job_row.hpp"
#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/jobs/listing.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/client/records.hpp"
#include "core/base/text.hpp"
#include "core/job/efficiency.hpp"

namespace rmgr::cli {
namespace {

constexpr std::int64_t default_rows = 50;

// Returns the time of day for today, and the date for earlier days.
std::string end_time_text(std::optional<WallTime> time, std::string_view today) {
    if (!time) return "-";
    const std::string date = local_time(*time, "%F");
    return date == today ? local_time(*time, "%T") : date;
}

std::string state_text(const JobRecord& job) {
    if (job.is_whole_array()) return counts_text(job.tasks);
    const std::string state{name_of(job.state)};
    return job.reason ? state + ": " + short_reason(job) : state;
}

Cell share_cell(std::optional<double> share, const std::vector<EfficiencyFlag>& flags,
                EfficiencyFlag low, EfficiencyFlag high) {
    if (!share) return {"-"};
    if (std::ranges::count(flags, low) > 0) return {"low " + percent_text(*share), Colour::yellow};
    if (std::ranges::count(flags, high) > 0)
        return {"high " + percent_text(*share), Colour::yellow};
    return {percent_text(*share)};
}

std::vector<Cell> history_row(const JobRecord& job, std::string_view today) {
    const Efficiency used = efficiency_of(job);
    return {{id_text(job)},
            {printable(job.name)},
            {state_text(job), colour_of(job.state)},
            {end_time_text(job.ended_at, today)},
            {duration_text(time_run(job))},
            {duration_text(job.usage.cpu)},
            share_cell(used.cpu, used.flags, EfficiencyFlag::cpu_low, EfficiencyFlag::cpu_high),
            {size_text(job.usage.peak_memory)},
            share_cell(used.memory, used.flags, EfficiencyFlag::memory_low,
                       EfficiencyFlag::memory_high),
            {short_command_text(job)}};
}

// Returns where the latest `count` rows begin, or nothing if there are no older rows.
std::optional<message::PageCursor> start_of_latest(Client& client, message::List request,
                                                   std::int64_t count) {
    request.newest_first = true;
    message::PageCursor start;
    std::int64_t seen = 0;
    for_each_brief(client, request, count + 1, [&](const JobRecord& job) {
        if (++seen <= count) start = {job.id.value_or(0), job.task};
    });
    return seen > count ? std::optional{start} : std::nullopt;
}

bool has_ended_tasks(Client& client, message::List request) {
    request.tasks = true;
    request.limit = 1;
    return !client.call(request).jobs.empty();
}

void print_table(Client& client, const message::List& request, Most limit) {
    using enum Column::Kind;
    std::vector<Column> columns{
        {"ID", number},    {"NAME", prose},  {.heading = "STATE", .kind = prose, .narrowest = 14},
        {"ENDED"},         {"TIME", number}, {"CPU", number},
        {"CPU%", number},  {"PEAK", number}, {"MEM%", number},
        {"COMMAND", prose}};
    const std::string today = local_time(wall_time(), "%F");
    const bool any = print_as_table(client, request, limit, std::move(columns),
                                    [&](const JobRecord& job) { return history_row(job, today); });
    if (request.from) {
        note(fmt::format("only the latest {} jobs are shown; --all lists all of them",
                         limit.value_or(0)));
    } else if (!any) {
        note(request.tasks || !has_ended_tasks(client, request)
                 ? "no ended jobs to list"
                 : "no ended jobs to list; --tasks lists the ended tasks of unfinished arrays");
    }
}

int history(const Arguments& arguments) {
    message::List request{.select = chosen_jobs(arguments), .tasks = arguments.has("tasks")};
    if (request.select.states.empty()) request.select.ended = true;
    const bool wants_all = arguments.has("json") || arguments.has("csv") || arguments.has("all") ||
                           !request.select.ids.empty();
    Most limit = count_option(arguments, "last");
    if (!limit && !wants_all) limit = default_rows;
    if (limit == std::numeric_limits<std::int64_t>::max()) limit.reset();

    Client client{chosen_instance(arguments)};
    if (limit) request.from = start_of_latest(client, request, *limit);
    if (!print_as_data(client, request, limit, arguments)) print_table(client, request, limit);
    return exit_done;
}

}  // namespace

Command history_command() {
    return {
        .operands = "[ID...]",
        .description =
            "Lists the jobs that have ended, in the order in which they were submitted. TIME is "
            "how long a job ran, CPU is the CPU time that it used, and PEAK is its peak memory. "
            "CPU% and MEM% compare what it used with what it asked for: 'low' means under a third, "
            "and 'high' means over 150%.\n\n"
            "An array is one row. With --tasks, or a range such as 12.3-9, each ended task is a "
            "row, and --state chooses tasks.\n\n"
            "Without ids, the table has the latest 50 jobs. JSON and CSV have all jobs, unless you "
            "give --last.",
        .options = with_listing_options(with_filters("Every ended job, not only the latest 50",
                                                     {{"last", 'n', "N", "Only the latest N"}})),
        .examples = {{"rmgr history", "See how recent jobs ended"},
                     {"rmgr history --state failed -n 5", "List the last five failures"},
                     {"rmgr history --tasks --state failed 12",
                      "List the failed tasks of array 12"},
                     {"rmgr history --tasks --csv > runs.csv",
                      "Export commands, times and peak memory"}},
        .offer = Offer::any_job,
        .run = history,
    };
}

}  // namespace rmgr::cli
