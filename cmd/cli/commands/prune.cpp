// The `prune` command.
#include <fmt/core.h>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/client/pruner.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

Selector jobs_to_prune(const Arguments& arguments) {
    Selector select = chosen_jobs(arguments);
    select.ended = true;
    if (const auto age = arguments.value("older-than")) {
        select.ended_before =
            wall_time() - std::chrono::floor<WallTime::duration>(parse_duration(*age));
    } else if (select.ids.empty() && !has_filters(arguments)) {
        throw Error{ErrorKind::usage, "prune needs to know which jobs you mean",
                    "give ids, --older-than 30d, a filter such as --state, or --all"};
    }
    return select;
}

void require_prunable(Client& client, const Selector& select) {
    if (select.ids.empty()) return;
    const RangeSet unfinished =
        client.call(message::Select{{.ids = select.ids, .ended = false, .tasks = select.tasks}})
            .ids;
    if (!select.tasks.empty()) {
        throw Error{ErrorKind::refused, "single tasks cannot be pruned",
                    fmt::format("give its id alone: 'rmgr prune {}'", select.tasks.front().job)};
    }
    if (unfinished.empty()) return;
    throw Error{ErrorKind::refused, fmt::format("job {} has not ended", unfinished.front()),
                "wait for it or cancel it first"};
}

// All pages are listed before any is pruned, because every id in a selector must still exist.
std::vector<message::Pruned> list_pages(Client& client, const Selector& select) {
    std::vector<message::Pruned> pages;
    message::Prune request{.select = select, .dry_run = true};
    do {
        pages.push_back(client.call(request));
        request.from = pages.back().next;
    } while (request.from);
    return pages;
}

struct PrunedIds {
    std::vector<JobId> ids;

    static void fields(auto& self, auto& visit) { visit("ids", self.ids); }
};

int prune(const Arguments& arguments) {
    const Selector select = jobs_to_prune(arguments);
    const bool dry_run = arguments.has("dry-run");
    Client client{chosen_instance(arguments)};
    require_prunable(client, select);
    PrunedIds pruned;
    for (const message::Pruned& page : list_pages(client, select)) {
        if (!dry_run) prune_page(client, page);
        pruned.ids.insert(pruned.ids.end(), page.ids.begin(), page.ids.end());
    }

    if (arguments.has("json")) {
        print_json(pruned);
    } else if (dry_run) {
        std::string lines;
        for (const JobId id : pruned.ids) lines += fmt::format("{}\n", id);
        print(lines);
    }
    note(fmt::format("{} {}", dry_run ? "would prune" : "pruned",
                     counted(std::ssize(pruned.ids), "job")));
    return exit_done;
}

}  // namespace

Command prune_command() {
    return {
        .operands = "[ID...]",
        .description =
            "Deletes ended jobs from the history, with their events and their default logs. It "
            "never deletes unfinished jobs, or files named by --output or --error. A job stays "
            "until its --notify command has ended. Job ids are not reused.\n\n"
            "rmgr also prunes the history automatically, to the limits that 'rmgr config' shows.",
        .options =
            with_filters("Every ended job",
                         {{"older-than", 0, "DURATION", "Jobs that ended longer ago than this"},
                          {.name = "dry-run", .help = "Only print the ids that would be pruned"},
                          json_option()}),
        .examples = {{"rmgr prune --older-than 30d", "Keep a month of history"},
                     {"rmgr prune --state succeeded --dry-run", "See which jobs would be deleted"}},
        .offer = Offer::any_job,
        .run = prune,
    };
}

}  // namespace rmgr::cli
