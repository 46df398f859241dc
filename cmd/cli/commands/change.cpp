// The commands that ask the broker to change jobs: cancel, signal, hold, release, pause, resume.
#include "cmd/cli/commands/change.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/client/changes.hpp"
#include "cmd/client/records.hpp"
#include "core/base/text.hpp"
#include "exec/system/signal_names.hpp"

namespace rmgr::cli {
namespace {

using message::Action;

// `cancel` waits this long, so that the next command usually finds the jobs gone.
constexpr std::chrono::seconds cancel_timeout{2};

std::string_view past_tense(Action action) {
    constexpr auto words = name_list("cancelled", "signalled", "held", "released", "paused",
                                     "resumed", "edited", "retried", "requeued");
    return words.at(static_cast<std::size_t>(action));
}

// Returns text like `job 12` or `3 jobs`.
std::string jobs_text(const std::vector<JobId>& ids) {
    return ids.size() == 1 ? fmt::format("job {}", ids[0]) : counted(std::ssize(ids), "job");
}

// Returns the array tasks that a cancel has to end. `cancel` waits only for these, because other
// tasks may start in their place.
std::vector<TaskRange> started_tasks(Client& client, Selector select) {
    if (select.states.empty()) return select.tasks;
    std::erase_if(select.states, [](JobState state) {
        return state != JobState::running && state != JobState::paused;
    });
    std::vector<TaskRange> tasks;
    if (select.states.empty()) return tasks;
    for_each_record(client, {.select = select, .tasks = true}, {}, [&](const JobRecord& job) {
        if (job.id && job.task) tasks.push_back({*job.id, *job.task, *job.task});
    });
    return tasks;
}

// Removes from `ids` the jobs that end in time.
void await_cancelled(Client& client, std::vector<JobId>& ids, std::vector<TaskRange> tasks) {
    message::Wait request;
    for (const JobId id : ids) request.ids.add(id);
    std::erase_if(tasks, [&](const TaskRange& range) { return !request.ids.contains(range.job); });
    request.tasks = tasks;
    const Deadline deadline = Clock::now() + cancel_timeout;
    try {
        const Ref ref = client.send(request);
        while (const auto frame = client.await(ref, deadline)) {
            if (frame->as<message::WaitUpdate>().remaining > 0) continue;
            ids.clear();
            return;
        }
        client.reconnect();
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::timeout) throw;
    }
    const RangeSet unfinished =
        client.call(message::Select{{.ids = ids, .ended = false, .tasks = tasks}}).ids;
    std::erase_if(ids, [&](JobId id) { return !unfinished.contains(id); });
}

template <Action action>
int change(const Arguments& arguments) {
    const message::Change request = change_request(action, arguments);
    Client client{chosen_instance(arguments)};
    return report_changes(action, arguments, send_change(client, request));
}

int cancel(const Arguments& arguments) {
    const message::Change request = change_request(Action::cancel, arguments);
    Client client{chosen_instance(arguments)};
    std::vector<TaskRange> tasks = started_tasks(client, request.select);
    message::Changed reply = send_change(client, request);
    if (!reply.under_way.empty()) await_cancelled(client, reply.under_way, std::move(tasks));
    return report_changes(Action::cancel, arguments, reply);
}

// Removes the signal from the operands. It comes first, but a signal's name may also come last.
int take_signal(Arguments& arguments) {
    std::vector<std::string>& words = arguments.operands;
    const bool lone_number =
        words.size() == 1 && parse_integer(words[0]) && !has_filters(arguments);
    if (lone_number) {
        throw Error{ErrorKind::usage, "signal needs both a signal and a job",
                    "write it like 'rmgr signal USR1 12'"};
    }
    const auto is_name = [](const std::string& word) {
        return word.find_first_of("0123456789") != 0;
    };
    const bool last = is_name(words.back()) && !is_name(words.front());
    const auto word = last ? std::prev(words.end()) : words.begin();
    const int number = parse_signal(*word);
    words.erase(word);
    return number;
}

int send_signal(const Arguments& given) {
    Arguments arguments = given;
    const int number = take_signal(arguments);
    message::Change request = change_request(Action::signal, arguments);
    request.signal = number;
    request.reach = arguments.has("process-tree") ? SignalReach::tree : SignalReach::first;
    Client client{chosen_instance(arguments)};
    return report_changes(Action::signal, arguments, send_change(client, request));
}

template <Action action>
Command change_command(std::string_view description, std::string_view help_for_all,
                       std::initializer_list<Example> examples) {
    return {.operands = "[ID...]",
            .description = description,
            .options = with_filters(help_for_all, {json_option()}),
            .examples = examples,
            .offer = Offer::unfinished_job,
            .run = action == Action::cancel ? cancel : change<action>};
}

}  // namespace

message::Change change_request(Action action, const Arguments& arguments) {
    if (arguments.operands.empty() && !has_filters(arguments)) {
        throw Error{ErrorKind::usage,
                    fmt::format("{} needs to know which jobs you mean", name_of(action)),
                    "give ids, a filter such as --name or --state, or --all"};
    }
    return {.action = action, .select = chosen_jobs(arguments)};
}

int report_changes(Action action, const Arguments& arguments, const message::Changed& reply) {
    if (arguments.has("json")) print_json(reply);
    for (const std::string& refusal : reply.refusals) note(printable(refusal));
    for (const std::string& warning : reply.warnings) note(printable(warning));
    if (arguments.has("where") && !reply.changed.empty()) {
        note(fmt::format("{} the tasks with {} in {}", past_tense(action),
                         printable(join(arguments.values("where"), " ")),
                         jobs_text(reply.changed)));
    } else if (arguments.has("state") && !reply.changed.empty()) {
        note(fmt::format("{} the {} tasks in {}", past_tense(action),
                         printable(join(arguments.values("state"), " or ")),
                         jobs_text(reply.changed)));
    } else if (has_filters(arguments)) {
        note(fmt::format("{} {}", past_tense(action), jobs_text(reply.changed)));
    } else if (!reply.unchanged.empty()) {
        note(fmt::format("{} needed no change", jobs_text(reply.unchanged)));
    }
    if (!reply.under_way.empty()) {
        note(fmt::format(
            fmt::runtime(
                action == Action::cancel
                    ? "{} did not end immediately, and will be killed after the grace period"
                    : "{} will continue when enough CPUs are free"),
            jobs_text(reply.under_way)));
    }
    return reply.refusals.empty() ? exit_done : exit_refused;
}

Command cancel_command() {
    return change_command<Action::cancel>(
        "Cancels jobs. A waiting job never starts. Every process of a running job gets SIGTERM, "
        "and then SIGKILL after a grace period. The grace period is 10s, unless the config sets "
        "limits.grace.",
        "Every unfinished job",
        {{"rmgr cancel 12 13", "Cancel two jobs"},
         {"rmgr cancel 12.3-9", "Cancel some tasks of an array"},
         {"rmgr cancel 12 --where rate=0.1", "Cancel the tasks whose rate is 0.1"},
         {"rmgr cancel 12 --state pending",
          "Cancel an array's pending tasks, and let the running ones finish"},
         {"rmgr cancel --name 'sweep-*' --state pending",
          "Cancel the pending jobs whose names start with sweep-"},
         {"rmgr cancel --all", "Empty the queue"}});
}

Command signal_command() {
    return {
        .operands = "SIGNAL [ID...]",
        .description =
            "Sends SIGNAL to the first process of running jobs. SIGNAL is a number, or a name such "
            "as USR1 or SIGUSR1. To end a job, use 'rmgr cancel'. To stop it for a while, use "
            "'rmgr pause'.",
        .options = with_filters("Every running job",
                                {{.name = "process-tree",
                                  .help = "Signal every process of the job, not only the first"},
                                 json_option()}),
        .examples = {{"rmgr signal USR1 12", "Send SIGUSR1 to job 12"},
                     {"rmgr signal --process-tree INT --name train.py",
                      "Interrupt a job, as Ctrl-C would"}},
        .offer = Offer::choices,
        .choices = all_signal_names(),
        .run = send_signal,
    };
}

Command hold_command() {
    return change_command<Action::hold>(
        "Keeps pending jobs from starting until you run 'rmgr release'. Later jobs may start "
        "before them. For a job that is already running, use 'rmgr pause'.",
        "Every pending job",
        {{"rmgr hold 12", "Keep job 12 from starting"},
         {"rmgr hold --all", "Let running jobs finish, and start no more"}});
}

Command release_command() {
    return change_command<Action::release>(
        "Makes held jobs pending again. Each job gets its old place in the queue.",
        "Every held job",
        {{"rmgr release 12", "Let job 12 start"},
         {"rmgr release --all", "Release every held job"}});
}

Command pause_command() {
    return change_command<Action::pause>(
        "Freezes every process of the jobs until you run 'rmgr resume'. Their waiting tasks do not "
        "start either. A paused job keeps its memory but frees its CPUs, so other jobs may start. "
        "The pause does not count toward its time limit.",
        "Every running or pending job",
        {{"rmgr pause 12", "Freeze job 12"},
         {"rmgr pause --all", "Have the machine to yourself for a while"}});
}

Command resume_command() {
    return change_command<Action::resume>(
        "Lets paused jobs continue. If a job's CPUs were given to other jobs, it stays paused "
        "until enough CPUs are free.",
        "Every paused job",
        {{"rmgr resume 12", "Let job 12 continue"},
         {"rmgr resume --all", "Let all paused jobs continue"}});
}

}  // namespace rmgr::cli
