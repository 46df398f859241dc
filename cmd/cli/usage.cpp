#include <fmt/core.h>

#include "cmd/cli/commands.hpp"
#include "cmd/cli/input/begin_time.hpp"
#include "cmd/cli/input/selection.hpp"
#include "cmd/cli/view/job_text.hpp"
#include "cmd/cli/view/table.hpp"
#include "cmd/wire/scheduling_messages.hpp"
#include "core/text.hpp"
#include "exec/system.hpp"

namespace rmgr::cli {
namespace {

Cell hours(double seconds) {
    const double value = seconds / 3600;
    return {fmt::format("{:.{}f}", value, value > 0 && value < 1 ? 3 : 1)};
}

int usage(const Arguments& arguments) {
    message::UsageQuery request;
    if (const auto since = arguments.value("since"))
        request.since = parse_since(*since, wall_time());
    const message::UsageReport report = Client{chosen_instance(arguments)}.call(request);
    if (arguments.has("json")) {
        print_json(report);
        return exit_done;
    }
    using enum Column::Kind;
    Table table{{{"ACCOUNT"},
                 {"USER"},
                 {"WEIGHT", number},
                 {"SHARE", number},
                 {"RECENT", number},
                 {"CPU-H", number},
                 {"GPU-H", number},
                 {"GB-H", number},
                 {"CHARGED", number}},
                Screen::of_stdout()};
    for (const message::UsageLine& line : report.usage) {
        const Consumption& used = line.consumption;
        table.add({{printable(line.account.value_or("-"))},
                   {printable(line.user.value_or("(all)"))},
                   {std::to_string(line.weight)},
                   {percent_text(line.share)},
                   {percent_text(line.recent_share)},
                   hours(used.cpu_seconds),
                   hours(used.gpu_seconds),
                   hours(used.memory_byte_seconds / gib),
                   hours(used.charge)});
    }
    print(table.render());
    if (table.empty()) note("nothing has run yet");
    return exit_done;
}

}  // namespace

Command usage_command() {
    return {
        .description =
            "Shows what each user and account has booked: hours of CPUs, of GPUs and of gigabytes "
            "of memory, and the CPU-hours that were charged for them. A job is charged what it "
            "booked for as long as it ran, whatever it used.\n\n"
            "SHARE is what the weights give each, and RECENT its part of recent charges, which "
            "fade "
            "with the half-life. Whoever is furthest below their share is served first. Pruning "
            "jobs changes none of this.",
        .options = {{"since", 0, "WHEN",
                     "Count the hours of jobs that ended since: 30d, 2026-01-01"},
                    json_option()},
        .examples = {{"rmgr usage", "See who is above or below their share"},
                     {"rmgr usage --since 30d", "Report last month's GPU-hours for each person"}},
        .run = usage,
    };
}

}  // namespace rmgr::cli
