// The commands that change what a job asks for: edit and retry.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cmd/api/job/edits.hpp"
#include "cmd/api/job/inheritance.hpp"
#include "cmd/api/options/job_options.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/commands/change.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "cmd/cli/submit/script_copy.hpp"
#include "cmd/cli/submit/submission.hpp"
#include "cmd/client/changes.hpp"
#include "cmd/client/records.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

using message::Action;

struct Edit {
    Arguments jobs;  // the ids and filters
    JobEdit amendment;
};

// Jobs are grouped by directory, because a new command is looked up in each job's directory.
using Groups = std::map<std::string, Selector>;

Edit read_edit(const Arguments& arguments) {
    Edit edit{.jobs = arguments};
    Arguments changes = arguments;
    const auto id_count =
        static_cast<std::ptrdiff_t>(arguments.before_dashes.value_or(arguments.operands.size()));
    edit.jobs.operands.erase(edit.jobs.operands.begin() + id_count, edit.jobs.operands.end());
    changes.operands.erase(changes.operands.begin(), changes.operands.begin() + id_count);
    // A word after the ids is probably a new command that lacks its `--`.
    const auto is_id = [](const std::string& word) {
        return word.find_first_of("0123456789") == 0;
    };
    if (const auto& words = edit.jobs.operands; !words.empty() && is_id(words.front())) {
        if (const auto stray = std::ranges::find_if_not(words, is_id); stray != words.end())
            throw Error{ErrorKind::usage, in_quotes(*stray) + " is not a job id",
                        "put -- before a new command"};
    }
    for (const char* both : {"name", "queue"})
        (id_count > 0 ? edit.jobs : changes).options.erase(both);

    edit.amendment = amendment_of(std::move(changes));
    return edit;
}

// The job's own PATH is unknown here, so a program that is not on our PATH may still be found.
std::string program_word(const std::string& word, const std::string& cwd) {
    if (word.find('{') != std::string::npos) return word;
    try {
        return find_program(word, cwd, search_path_for({})).word;
    } catch (const Error& error) {
        if (word.find_first_of("/ ") != std::string::npos) throw;
        note(fmt::format("{} here; the job will search its own PATH", error.what()));
        return word;
    }
}

Groups groups_for(Client& client, const message::Change& request) {
    Selector select = request.select;
    if (select.ids.empty() && request.action == Action::edit) select.ended = false;
    select.states.clear();  // A listing would compare them with a whole array's state.
    Groups groups;
    for_each_record(client, {.select = select}, {}, [&](const JobRecord& job) {
        const JobId id = job.id.value_or(0);
        Selector& group = groups[job.cwd];
        if (group.ids.empty() || group.ids.back() != id) group.ids.push_back(id);
        if (job.task) group.tasks.push_back({id, *job.task, *job.task});
    });
    for (auto& [key, group] : groups) group.states = request.select.states;
    return groups;
}

message::Changed change_by_group(Client& client, const Edit& edit, const message::Change& request) {
    message::Changed reply;
    std::vector<message::Change> changes;
    for (const auto& [cwd, select] : groups_for(client, request)) {
        JobEdit amendment = edit.amendment;
        JobSpec& values = amendment.values;
        values.command.front() = program_word(values.command.front(), cwd);
        message::Change& change = changes.emplace_back(request);
        // Any of the jobs may be an array, whose braces are placeholders.
        const JobSpec job{
            .command = values.command, .cwd = cwd, .array = "1", .shell = values.shell};
        if (auto script = copy_script(job, search_path_for({})))
            change.scripts = {std::move(*script)};
        change.select = select;
        change.amendment = amendment;
    }
    for (const message::Change& change : changes) {
        const message::Changed part = send_change(client, change);
        std::ranges::copy(part.changed, std::back_inserter(reply.changed));
        std::ranges::copy(part.unchanged, std::back_inserter(reply.unchanged));
        std::ranges::copy(part.warnings, std::back_inserter(reply.warnings));
        // A filter silently skips the jobs that cannot be changed.
        if (!request.select.ids.empty())
            std::ranges::copy(part.refusals, std::back_inserter(reply.refusals));
    }
    std::ranges::sort(reply.changed);
    reply.changed.erase(std::ranges::unique(reply.changed).begin(), reply.changed.end());
    return reply;
}

template <Action action>
int edit_jobs(const Arguments& arguments) {
    const Edit edit = read_edit(arguments);
    message::Change request = change_request(action, edit.jobs);
    if (!edit.amendment.changed.empty()) {
        request.amendment = edit.amendment;
    } else if (action == Action::edit) {
        throw Error{ErrorKind::usage, "no change was given",
                    "add an option such as --mem 8G, or -- and a new command"};
    }
    Client client{chosen_instance(arguments)};
    const bool depends_on_job = !edit.amendment.values.command.empty();
    if (action == Action::retry) request.environment = environment_for({});
    if (action == Action::retry && !depends_on_job) add_current_scripts(client, request);
    return report_changes(
        action, edit.jobs,
        depends_on_job ? change_by_group(client, edit, request) : send_change(client, request));
}

std::vector<Option> editing_options(std::string_view help_for_all) {
    std::vector<Option> options = with_filters(help_for_all, {});
    std::ranges::find(options, "name", &Option::name)->help =
        "Jobs with this name; or with ids, their new name";
    std::ranges::find(options, "queue", &Option::name)->help =
        "Jobs in this queue; or with ids, their new queue";
    for (Option& option : job_options(Purpose::edit)) {
        if (option.name == "time")
            option.help = "Set, extend or remove the time limit: 2h, +30m, none";
        if (option.name == "cpu-time") option.help = "Set, extend or remove the limit on CPU time";
        if (option.name != "name" && option.name != "queue") options.push_back(std::move(option));
    }
    options.insert(options.end(), {shell_option(), json_option()});
    return options;
}

}  // namespace

Command edit_command() {
    return {
        .operands = "[ID...] [-- COMMAND [ARG...]]",
        .description =
            "Changes jobs that have not ended. A job keeps its id, its place in the queue, and "
            "every option that you do not give.\n\n"
            "For a waiting job you can change any of these options, and give a new command after "
            "--. For a running job you can change only the options that do not affect its "
            "resources, such as --time and --priority.\n\n"
            "In an array, the change applies to the tasks that have not started. For single tasks "
            "you can change only resources and limits.",
        .options = editing_options("Every unfinished job"),
        .examples = {{"rmgr edit 12 --mem 8G --priority 5",
                      "Ask for more memory, and start sooner"},
                     {"rmgr edit 12 --time +30m", "Give a running job half an hour more"},
                     {"rmgr edit 12 -- ./train.py --rate 0.01", "Correct the command"},
                     {"rmgr edit 12 --max-running 2",
                      "Run at most two tasks of an array at a time"}},
        .offer = Offer::unfinished_job,
        .run = edit_jobs<Action::edit>,
    };
}

Command retry_command() {
    return {
        .operands = "[ID...] [-- COMMAND [ARG...]]",
        .description =
            "Runs the failed tasks of jobs again, under the same ids. Cancelled tasks run again if "
            "no task failed, or if you name them. Jobs that were skipped because of these tasks "
            "wait for them again. The logs of earlier attempts are kept.\n\n"
            "The job runs the current version of its script. A job's environment is erased a week "
            "after it ends; after that, it gets your current environment.\n\n"
            "To change a job before it runs again, give the options of 'rmgr edit'.",
        .options = editing_options("Every job with failed tasks"),
        .examples = {{"rmgr retry 12", "Run what failed in job 12 again"},
                     {"rmgr retry 12.7", "Run one task again"},
                     {"rmgr retry 12 --mem 8G", "Try again with more memory"}},
        .offer = Offer::any_job,
        .run = edit_jobs<Action::retry>,
    };
}

}  // namespace rmgr::cli
