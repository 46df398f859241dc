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
    // The job exited with 0 although it was being ended, or it never started.
    if (job.reason == Reason::out_of_memory) return signal_base + SIGKILL;
    return job.exit_code ? signal_base + SIGTERM : exit_run_failure;
}

// Like a shell, `run` prints no message for an exit code, an interrupt or a closed pipe.
bool needs_no_message(const JobRecord& job) {
    return (job.state == JobState::succeeded && !job.detail) || job.reason == Reason::exit ||
           (job.reason == Reason::signal && (job.signal == SIGINT || job.signal == SIGPIPE));
}

// Output that is still in transit is dropped if the job is cancelled or its executor is killed.
bool report_lost_output(const JobRecord& job, Bytes written) {
    const Bytes streamed =
        job.attempts.empty() ? 0 : job.attempts.back().result.streamed.value_or(0);
    if (written >= streamed) return false;
    note(fmt::format(
        "output of job {} was lost: only {} of {} had arrived when the job was cancelled or its "
        "executor was killed",
        job.id.value_or(0), written, counted(streamed, "byte")));
    return true;
}

// A shell stops a loop or a script only if it got the SIGINT too, and its command died of it.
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
    const ForegroundJob::Outcome outcome = ForegroundJob{client, std::move(request)}.run();
    const auto& job = outcome.job;
    if (job && !needs_no_message(*job)) note(outcome_line(*job));
    if (!job || (outcome.interrupted && job->state == JobState::cancelled)) {
        if (outcome.interrupted == SIGINT) pass_on_ctrl_c(outcome.ctrl_c);
        return signal_base + outcome.interrupted.value_or(SIGTERM);
    }
    if (report_lost_output(*job, outcome.output_written) && job->state != JobState::cancelled) {
        return exit_run_failure;
    }
    if (job->signal == SIGINT) pass_on_ctrl_c(outcome.ctrl_c);
    return exit_code_of(*job);
}

}  // namespace rmgr::cli
