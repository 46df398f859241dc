// The `logs` command.
#include <fmt/core.h>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/logs/log_follower.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/client/records.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

// Refuses another user's job before anything is printed, even if that job has not started.
void require_readable(Client& client, const Selector& select) {
    if (select.ids.empty() && !select.user) return;
    for_each_brief(client, {.select = select}, select.ids.empty() ? Most{1} : Most{},
                   [](const JobRecord& job) {
                       if (job.redacted) throw log_is_private(job);
                   });
}

int logs(const Arguments& arguments) {
    Selector select = required_jobs(arguments);
    select.own = true;
    LogChoice choice{.errors = arguments.has("error"),
                     .follow = arguments.has("follow"),
                     .last_lines = count_option(arguments, "lines"),
                     .attempt = count_option(arguments, "attempt")};
    if (choice.attempt == 0) {
        throw Error{ErrorKind::usage, "--attempt cannot be 0", "attempts count from 1"};
    }
    const bool sole = names_one(arguments, select);
    Client client{chosen_instance(arguments)};
    message::List request{.select = select,
                          .tasks = true,
                          .started = !choice.follow && (!sole || select.tasks.empty())};
    if (client.instance().shared) require_readable(client, select);
    // A job that followed its own log by accident would make it grow forever.
    const auto left_out = select.ids.empty() ? enclosing_job(client.instance()) : std::nullopt;
    bool any = false;
    for_each_record(client, request, {}, [&](JobRecord& job) {
        if (job.id == left_out) return;
        any = true;
        choice.one_of_many = !sole || (job.task && select.tasks.empty());
        LogFollower{client, std::move(job), choice}.print();
    });
    if (!any) note(select.ids.empty() ? "no jobs match" : "no such task has started");
    return exit_done;
}

}  // namespace

Command logs_command() {
    return {
        .operands = "ID...",
        .description =
            "Prints a job's log, exactly as it was written. Output and errors share one log, "
            "unless the job was submitted with --error. A job that ran more than once has a log "
            "for each attempt, and the latest is printed.\n\n"
            "For an array, a range such as 12.3-9 or a filter, it prints the logs one after "
            "another. On a terminal, each has a heading.\n\n"
            "With --follow, it waits for the job to start, prints output as it is written, "
            "continues with the log of a retry, and ends when the job ends. Ctrl-C stops only this "
            "command, and not the job.",
        .options =
            with_filters("Every job", {{"follow", 'f', "", "Keep printing until the job ends"},
                                       {"lines", 'n', "N", "Start N lines before the end"},
                                       {"error", 'e', "", "Print the error log"},
                                       {"attempt", 0, "N", "Print the log of attempt N"}}),
        .examples = {{"rmgr logs 12", "Print what job 12 has written"},
                     {"rmgr logs -f -n 20 12.3", "Follow a task, from its last 20 lines"},
                     {"rmgr logs --state failed -n 3 12",
                      "Print the last lines of each failed task"},
                     {"rmgr logs -f $(rmgr submit make)", "Queue a job and watch it"}},
        .offer = Offer::any_job,
        .run = logs,
    };
}

}  // namespace rmgr::cli
