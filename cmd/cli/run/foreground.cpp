#include "cmd/cli/run/foreground.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/run/foreground_job.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr int signal_base = 128;

bool errors_go_with_output() {
    struct stat output{};
    struct stat error{};
    return ::fstat(STDOUT_FILENO, &output) == 0 && ::fstat(STDERR_FILENO, &error) == 0 &&
           output.st_dev == error.st_dev && output.st_ino == error.st_ino;
}

Attachment attachment_for(const JobSpec& job, bool with_terminal) {
    Attachment attachment{.merge_error = !job.output && !job.error && errors_go_with_output()};
    if (with_terminal && !job.input && !job.output && has_terminal())
        attachment.terminal = terminal_size();
    return attachment;
}

int exit_code_of(const JobRecord& job) {
    if (job.state == JobState::succeeded) return exit_done;
    if (job.reason == Reason::launch || job.reason == Reason::transfer ||
        job.reason == Reason::lost || job.reason == Reason::incomplete)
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

}  // namespace

int run_in_foreground(Client& client, message::Submit request, bool with_terminal) {
    request.attachment = attachment_for(request.job, with_terminal);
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

}  // namespace rmgr::cli
