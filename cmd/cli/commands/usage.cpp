#include "cmd/api/operations/usage.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/usage/rows.hpp"

namespace rmgr::cli {
namespace {

int usage(const Arguments& arguments) {
    check_one_format(arguments);
    UsageSurvey survey{arguments};
    Client client{chosen_instance(arguments)};
    while (survey.question()) survey.take(client.call(*survey.question()));
    const UsageSummary& usage = survey.summary();
    if (arguments.has("json")) {
        print_json(usage);
    } else if (arguments.has("csv")) {
        print(usage_csv(usage.rows, survey.columns()));
    } else {
        print(usage_table(usage.rows, survey.columns()));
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
            "Shows what each user and account has booked: hours of CPUs, of GPUs and of gigabytes "
            "of memory, and the CPU-hours that were charged for them. A job is charged what it "
            "booked for as long as it ran, whatever it used. CPU% is how much of their CPUs the "
            "jobs that have ended did use.\n\n"
            "SHARE is what the weights give each, and RECENT its part of recent charges, which "
            "fade with the half-life. Whoever is furthest below their share is served first.\n\n"
            "With --by it sums by user, account, queue and period instead. Usage is kept by the "
            "hour, and pruning jobs changes none of it.",
        .options = {{"by",
                     0,
                     "KEY,...",
                     "Sum by user, account, queue, and day, week, month or year",
                     Offer::choices,
                     {keys.begin(), keys.end()}},
                    {"since", 0, "WHEN", "Count the hours from: 30d, 2026-01-01"},
                    {"until", 0, "WHEN", "Count the hours before this"},
                    {"user", 0, "NAME", "Only this user"},
                    {"account", 0, "NAME", "Only this account"},
                    {"queue", 'q', "NAME", "Only this queue"},
                    json_option(),
                    csv_option()},
        .examples = {{"rmgr usage", "See who is above or below their share"},
                     {"rmgr usage --by user --since 30d",
                      "Report last month's GPU-hours for each person"},
                     {"rmgr usage --by month,account --csv", "Export each account's months"}},
        .run = usage,
    };
}

}  // namespace rmgr::cli
