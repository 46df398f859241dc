// The `top` command.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/top/gauges.hpp"
#include "cmd/cli/top/job_table.hpp"
#include "cmd/cli/top/scene_builder.hpp"
#include "cmd/cli/top/session.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t snapshot_rows = 50;

void print_snapshot(const Instance& instance, const Selector& filter) {
    const Screen screen = Screen::of_stdout();
    top::SceneBuilder builder{instance, filter, screen};
    builder.refresh({.reach = snapshot_rows});
    builder.measure();
    const top::Scene& scene = builder.scene();
    const std::span order{*scene.order};
    const auto shown = order.first(std::min(order.size(), snapshot_rows));
    print(join(top::overview(scene, screen, snapshot_rows), "\n") + '\n');
    if (!shown.empty()) print('\n' + join(top::job_table(scene, shown, screen), "\n") + '\n');
    if (shown.size() < order.size())
        print(fmt::format("and {} more\n", order.size() - shown.size()));
    note(
        "without a terminal, top prints one snapshot; in scripts, use 'rmgr queue --json' and "
        "'rmgr events "
        "-f --json'");
}

int run_top(const Arguments& arguments) {
    const Selector filter = chosen_jobs(arguments);
    Client client{chosen_instance(arguments)};
    client.require_answer();
    // A bad filter is reported now, because the full-screen display would take the message with it.
    client.call(message::List{.select = filter, .limit = 1, .brief = true});
    if (::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1 && variable("TERM") != "dumb")
        top::run_session(std::move(client), filter);
    print_snapshot(client.instance(), filter);
    return exit_done;
}

}  // namespace

Command top_command() {
    std::vector<Option> options = with_filters({}, {});
    std::erase_if(options, [](const Option& option) {
        return option.name != "name" && option.name != "user" && option.name != "queue";
    });
    return {
        .description =
            "Shows a live view of the instance in your terminal. Bars show how much of the CPUs, "
            "memory and GPUs is booked. Below them are the jobs, with what each uses of its "
            "request: first the started jobs, then the waiting ones, then those that ended most "
            "recently.\n\n"
            "Choose a job with the arrow keys. Then press l to follow its log, w to see why it is "
            "waiting, c to cancel it, or Enter to see its details or its tasks. Press n to list "
            "the nodes, ? to list all keys, and q to quit.\n\n"
            "It keeps running if the broker crashes, restarts or stops. Without a terminal, it "
            "prints one snapshot and exits.",
        .options = std::move(options),
        .examples = {{"rmgr top", "Watch the queue and the machine"},
                     {"rmgr top --user $USER", "List only your own jobs"}},
        .run = run_top,
    };
}

}  // namespace rmgr::cli
