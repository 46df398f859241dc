#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/top/gauges.hpp"
#include "cmd/cli/top/job_table.hpp"
#include "cmd/cli/top/observer.hpp"
#include "cmd/cli/top/session.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t rows_of_one_look = 50;

void print_one_look(const Instance& instance, const Selector& filter) {
    const Screen screen = Screen::of_stdout();
    top::Observer observer{instance, filter, screen};
    observer.look({.reach = rows_of_one_look});
    observer.measure();
    const top::Scene& scene = observer.scene();
    const std::span order{*scene.order};
    const auto shown = order.first(std::min(order.size(), rows_of_one_look));
    print(join(top::overview(scene, screen, rows_of_one_look), "\n") + '\n');
    if (!shown.empty()) print('\n' + join(top::job_table(scene, shown, screen), "\n") + '\n');
    if (shown.size() < order.size())
        print(fmt::format("and {} more\n", order.size() - shown.size()));
    note(
        "without a terminal, top looks once; for scripts, see 'rmgr queue --json' and 'rmgr events "
        "-f --json'");
}

int run_top(const Arguments& arguments) {
    const Selector filter = chosen_jobs(arguments);
    Client client{chosen_instance(arguments)};
    client.require_answer();
    // What the broker refuses is said now, and not on a screen that then goes away.
    client.call(message::List{.select = filter, .limit = 1, .brief = true});
    if (::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1 && variable("TERM") != "dumb")
        top::run_session(std::move(client), filter);
    print_one_look(client.instance(), filter);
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
            "Fills the terminal with the instance at a glance: bars for the CPUs, memory and GPUs "
            "that are booked, and the jobs, each with what it uses of its request. Started jobs "
            "come first, then waiting ones, then the last to end.\n\n"
            "The arrow keys choose a job. Then l follows its log, w says why it waits, c cancels "
            "it after a question, and Enter describes it or lists an array's tasks. n lists the "
            "nodes, ? all the keys, and q quits.\n\n"
            "It outlasts a crash, restart or stop of the broker. Without a terminal it prints one "
            "look, and exits.",
        .options = std::move(options),
        .examples = {{"rmgr top", "Watch the queue and the machine"},
                     {"rmgr top --user $USER", "List only your own jobs"}},
        .run = run_top,
    };
}

}  // namespace rmgr::cli
