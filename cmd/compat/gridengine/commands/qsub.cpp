// Implements `qsub`, which submits a job and can wait for it.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/output/receipt.hpp"
#include "cmd/client/waiting.hpp"
#include "cmd/compat/common/entries.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/gridengine/commands/commands.hpp"
#include "cmd/compat/gridengine/job.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "exec/process/clone.hpp"
#include "exec/system/signal_names.hpp"

namespace rmgr::compat::gridengine {
namespace {

// A signal handler can safely do very little, so it only starts `qdel`. We then see the job end.
void delete_when_interrupted(JobId id, const Arguments& arguments) {
    static Words words{"rmgr", "qdel", std::to_string(id)};
    if (const auto instance = arguments.value("instance"))
        words.insert(words.begin() + 1, {"--instance", *instance});
    static const std::vector<char*> pointers = pointers_to(words);
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) {
        if (::_Fork() != 0) return;
        ::execv("/proc/self/exe", pointers.data());
        ::_exit(1);
    };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

void await_start(Client& client, JobId id) {
    lend_cpus(client, {RangeSet{id}});
    for (message::Events request{.ids = {id}, .wait = true};;) {
        const message::EventPage page = client.call(request);
        if (std::ranges::any_of(page.events, [](const EventRecord& event) {
                return event.state >= JobState::running;
            }))
            return;
        request.after = page.cursor;
    }
}

int await_results(Client& client, JobId id) {
    std::int64_t first_failure = 0;
    await_end(client, id, [&](const Entry& task) {
        const JobRecord& job = task.job;
        const std::string name = cli::id_text(job);
        if (job.signal) {
            cli::print(fmt::format("Job {} exited because of signal {}\n", name,
                                   signal_name(*job.signal)));
        } else if (job.exit_code) {
            cli::print(fmt::format("Job {} exited with exit code {}.\n", name, *job.exit_code));
        } else {
            cli::print(fmt::format("Unable to run job {}\n", name));
        }
        if (first_failure == 0 && job.state != JobState::succeeded)
            first_failure = std::max<std::int64_t>(job.exit_code.value_or(1), 1);
    });
    return static_cast<int>(first_failure);
}

std::string receipt(const Accepted& job, bool terse) {
    const std::string id =
        job.spec.array
            ? fmt::format("{}.{}", job.id, find_variable(job.spec.tags, "range").value_or(""))
            : std::to_string(job.id);
    if (terse) return id + '\n';
    return fmt::format("Your job{} {} (\"{}\") has been submitted\n",
                       job.spec.array ? "-array" : "", id, printable(job.spec.name));
}

int qsub(const Arguments& arguments) {
    Options command_line;
    Words command = command_line.read(arguments.operands);
    const bool is_binary = command_line.is_on("b");
    if (is_binary && command.empty()) throw Error{ErrorKind::usage, "-b y needs a command"};
    if (command.empty()) command = {"-"};
    if (command.front() == "/dev/stdin") command.front() = "-";
    const auto script = is_binary ? std::nullopt : std::optional{Script::read(command.front())};
    const Options options = command_line.after(script.value_or(Script{}));
    const std::string sync = options.value("sync").value_or("n");
    const bool awaits_end =
        sync.find('x') != std::string::npos || (sync != "r" && options.is_on("sync"));

    TargetInstance target{arguments};
    const Translate translate = [&] { return translate_job(target, script, command, options); };
    if (options.has("verify") || options.has("-dry-run") || options.value("w") == "v" ||
        options.value("w") == "p")
        return dry_run(target, translate(), options.has("-json"));
    const Accepted job = submit(target, translate);
    if (awaits_end || sync == "r") delete_when_interrupted(job.id, arguments);
    cli::print_job_receipt(receipt(job, options.has("terse")), job.id);
    if (sync == "r") await_start(target.client(), job.id);
    return awaits_end ? await_results(target.client(), job.id) : exit_done;
}

}  // namespace
}  // namespace rmgr::compat::gridengine

rmgr::cli::Command rmgr::compat::qsub_command() {
    return foreign_command(
        "[SCRIPT [ARG...]]",
        "Queues a copy of SCRIPT, or of standard input, as Grid Engine would: with its #$ lines "
        "and qsub's options, in your home directory unless -cwd is given, "
        "and without your variables unless -V is given. A queue or a resource that is not known "
        "here is "
        "ignored, and 'rmgr show' lists it. -verify describes the job instead.",
        {"rmgr qsub -cwd -t 1-10 -pe smp 2 job.sh", "Queue ten tasks"}, gridengine::qsub);
}
