// Implements `qdel`, `qhold` and `qrls`.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/changes.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/common/foreign_error.hpp"
#include "cmd/compat/gridengine/commands/commands.hpp"
#include "cmd/compat/gridengine/job.hpp"
#include "cmd/compat/gridengine/query.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::gridengine {
namespace {

std::string receipt(message::Action action, const JobRecord& job, const std::string& tasks) {
    const std::string what = tasks.empty()
                                 ? fmt::format("job {}", job.id.value())
                                 : fmt::format("job-array task {}.{}", job.id.value(), tasks);
    if (action != message::Action::cancel) return fmt::format("modified hold of {}\n", what);
    if (job.tasks.running == 0) return fmt::format("{} has deleted {}\n", own_user_name(), what);
    return fmt::format("{} has registered the {} for deletion\n", own_user_name(), what);
}

// `word` is a name, an id, or an id with tasks. Returns false if it names no unfinished job.
bool change_named(Client& client, message::Action action, const Query& query, std::string word) {
    std::string tasks = join(query.items("t"), ",");
    if (const std::size_t dot = word.find('.');
        dot != std::string::npos && parse_integer(word.substr(0, dot))) {
        tasks = word.substr(dot + 1);
        refuse_empty_filter(tasks, "the task in " + in_quotes(word));
        word.resize(dot);
    }
    message::Change request{.action = action};
    std::string receipts;
    for (const JobRecord& job : jobs_called(client, word == "all" ? "*" : word,
                                            {.ended = false, .own = !query.has("u")})) {
        if (query.admits("u", job.user) &&
            add_to(request.select, job,
                   tasks.empty() ? std::nullopt : std::optional{parse_tasks(tasks)}))
            receipts += receipt(action, job, tasks);
    }
    const message::Changed reply = change(client, request);
    // Grid Engine also ignores a hold on a running job, so only a failed release is an error.
    if (!reply.refusals.empty() && action == message::Action::release)
        throw ForeignError{reply.refusals.front()};
    cli::print(receipts.empty()
                   ? fmt::format("denied: job \"{}\" does not exist\n", printable(word))
                   : receipts);
    return !receipts.empty();
}

template <message::Action Action>
int change_all(const Arguments& arguments) {
    for (const std::string& word : arguments.operands) refuse_empty_filter(word, "an argument");
    Query query{arguments.operands, "f t+ u+ h+"};
    if (query.operands.empty() && !query.has("u"))
        throw Error{ErrorKind::usage, "no job was given", "give ids or names, or -u USER"};
    if (query.operands.empty()) query.operands = {"*"};
    TargetInstance target{arguments};
    int code = exit_done;
    for (const std::string& word : query.operands) {
        if (!change_named(target.client(), Action, query, word)) code = exit_refused;
    }
    return code;
}

}  // namespace
}  // namespace rmgr::compat::gridengine

namespace rmgr::compat {

cli::Command qdel_command() {
    return foreign_command("JOB...",
                           "Cancels jobs by id, by name or by a pattern. 12.3-9 or -t 3-9 selects "
                           "tasks, and -u USER all the jobs of a user.",
                           {"rmgr qdel 'align*'", "Cancel the jobs whose names start with align"},
                           gridengine::change_all<message::Action::cancel>);
}

cli::Command qhold_command() {
    return foreign_command("JOB...", "Keeps jobs from starting. Select them as with qdel.",
                           {"rmgr qhold 12.5-10", "Hold some tasks"},
                           gridengine::change_all<message::Action::hold>);
}

cli::Command qrls_command() {
    return foreign_command("JOB...",
                           "Releases held jobs, and those that exit code 100 has put in an error "
                           "state. Select them as with qdel.",
                           {"rmgr qrls 12", "Let job 12 start"},
                           gridengine::change_all<message::Action::release>);
}

}  // namespace rmgr::compat
