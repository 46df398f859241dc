// The `usage` command.
#include "cmd/api/operations/usage.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/usage/usage_table.hpp"
#include "cmd/client/perform.hpp"

namespace rmgr::cli {
namespace {

int usage(const Arguments& arguments) {
    check_one_format(arguments);
    const op::Usage operation{arguments};
    Client client{chosen_instance(arguments)};
    const UsageSummary usage = perform(client, operation);
    if (arguments.has("json")) {
        print_json(usage);
    } else if (arguments.has("csv")) {
        print(usage_csv(usage.rows, operation.columns()));
    } else {
        print(usage_table(usage.rows, operation.columns()));
        if (usage.rows.empty())
            note(arguments.options.empty() ? "nothing has run yet" : "no usage matches");
    }
    return exit_done;
}

}  // namespace

Command usage_command() {
    constexpr auto keys = names(UsageKey{});
    return {
        .description =
            "Shows what each user and account has booked, in CPU-hours, GPU-hours and "
            "gigabyte-hours of memory. CHARGED is their cost in CPU-hours. A job is charged for "
            "what it booked, for as long as it ran, even if it used less. CPU% is how much of "
            "their booked CPUs the ended jobs really used.\n\n"
            "SHARE is the part of the pool that the weights give to each. RECENT is its part of "
            "the recent charges, in which older ones count less. Whoever is furthest below their "
            "share is served first.\n\n"
            "With --by, it sums by user, account, queue or period instead. Usage is recorded by "
            "the hour, and stays when jobs are pruned.",
        .options = {{"by",
                     0,
                     "KEY,...",
                     "Sum by user, account, queue, and day, week, month or year",
                     Offer::choices,
                     {keys.begin(), keys.end()}},
                    {"since", 0, "WHEN", "Count from this time on: 30d, 2026-01-01"},
                    {"until", 0, "WHEN", "Count only until this time"},
                    {"user", 0, "NAME", "Only this user"},
                    {"account", 0, "NAME", "Only this account"},
                    {"queue", 'q', "NAME", "Only this queue"},
                    json_option(),
                    csv_option()},
        .examples = {{"rmgr usage", "See who is above or below their share"},
                     {"rmgr usage --by user --since 30d",
                      "Report last month's GPU-hours for each person"},
                     {"rmgr usage --by month,account --csv",
                      "Export each account's usage by month"}},
        .run = usage,
    };
}

}  // namespace rmgr::cli
