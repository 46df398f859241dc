#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "cmd/cli/commands.hpp"
#include "cmd/cli/input/job_options.hpp"
#include "cmd/cli/input/selection.hpp"
#include "cmd/cli/input/submission.hpp"
#include "cmd/cli/run/foreground_job.hpp"
#include "cmd/cli/view/job_text.hpp"
#include "cmd/cli/view/output.hpp"
#include "core/text.hpp"

namespace rmgr::cli {
namespace {

constexpr int signal_base = 128;

bool errors_go_with_output() {
    struct stat output{};
    struct stat error{};
    return ::fstat(STDOUT_FILENO, &output) == 0 && ::fstat(STDERR_FILENO, &error) == 0 &&
           output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

Attachment attachment_for(const JobSpec& job) {
    Attachment attachment{.merge_error = !job.output && !job.error && errors_go_with_output()};
    if (!job.input && !job.output && has_terminal()) attachment.terminal = terminal_size();
    return attachment;
}

int exit_code_of(const JobRecord& job) {
    if (job.state == JobState::succeeded) return exit_done;
    if (job.reason == Reason::launch || job.reason == Reason::transfer ||
        job.reason == Reason::lost)
        return exit_run_failure;
    if (job.signal) return signal_base + static_cast<int>(*job.signal);
    if (const auto code = job.exit_code.value_or(0); code != 0) return static_cast<int>(code);
    // It exited 0 although it was being ended, or it never started.
    if (job.reason == Reason::out_of_memory) return signal_base + SIGKILL;
    return job.exit_code ? signal_base + SIGTERM : exit_run_failure;
}

// A shell says nothing of an exit code, an interrupt or a closed pipe either.
bool speaks_for_itself(const JobRecord& job) {
    return job.state == JobState::succeeded || job.reason == Reason::exit ||
           (job.reason == Reason::signal && (job.signal == SIGINT || job.signal == SIGPIPE));
}

// A job may end with output still on its way, which a cancel or its executor's death then drops.
bool mention_lost_output(const JobRecord& job, Bytes written) {
    const Bytes streamed =
        job.attempts.empty() ? 0 : job.attempts.back().result.streamed.value_or(0);
    if (written >= streamed) return false;
    note(fmt::format(
        "output of job {} was lost: only {} of {} had arrived when the job was cancelled or its "
        "executor was killed",
        job.id.value_or(0), written, counted(streamed, "byte")));
    return true;
}

// A shell gives up a loop or a script only if Ctrl-C reached it, and its command died of that too.
void pass_on_ctrl_c(ForegroundJob::CtrlC ctrl_c) {
    if (ctrl_c == ForegroundJob::CtrlC::nobody) return;
    sigset_t interrupt{};
    ::sigemptyset(&interrupt);
    ::sigaddset(&interrupt, SIGINT);
    ::pthread_sigmask(SIG_UNBLOCK, &interrupt, nullptr);
    ::kill(ctrl_c == ForegroundJob::CtrlC::only_the_job ? 0 : ::getpid(), SIGINT);
}

int run(const Arguments& arguments) {
    Client client{chosen_instance(arguments)};
    message::Submit request = make_submission(arguments, Purpose::run, client.instance()).request;
    request.attachment = attachment_for(request.job);
    const ForegroundJob::Ending ending = ForegroundJob{client, std::move(request)}.run();
    const auto& job = ending.job;
    if (job && !speaks_for_itself(*job)) note(outcome_line(*job));
    if (!job || (ending.interrupted && job->state == JobState::cancelled)) {
        if (ending.interrupted == SIGINT) pass_on_ctrl_c(ending.ctrl_c);
        return signal_base + ending.interrupted.value_or(SIGTERM);
    }
    if (mention_lost_output(*job, ending.output_written) && job->state != JobState::cancelled) {
        return exit_run_failure;
    }
    if (job->signal == SIGINT) pass_on_ctrl_c(ending.ctrl_c);
    return exit_code_of(*job);
}

}  // namespace

Command run_command() {
    std::vector<Option> options = job_options(Purpose::run);
    options.push_back(shell_option());
    return {
        .operands = "COMMAND [ARG...]",
        .description =
            "Queues COMMAND as 'rmgr submit' does, and joins it to your input and output. When "
            "both are a terminal the job gets one too, so shells and editors work.\n\n"
            "Exits with the job's own code, 128+N if signal N ended it, or 125 for a failure of "
            "its own. A job that failed or was cancelled never gives 0.\n\n"
            "Ctrl-C cancels a job that is still waiting, and reaches one that has started. Without "
            "a terminal, a second Ctrl-C cancels it; with one, Ctrl-] three times does. If this "
            "command dies, its job is cancelled.",
        .options = std::move(options),
        .examples = {{"rmgr run -c 4 make -j4", "Build once four CPUs are free"},
                     {"rmgr run -m 2G -t 30m bash", "Open a shell with limits"},
                     {"rmgr run -m 1G sort < words > sorted", "Use a job as a filter"}},
        .offer = Offer::program,
        .run = run,
        .failure_code = exit_run_failure,
    };
}

}  // namespace rmgr::cli
