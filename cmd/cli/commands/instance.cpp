// The `instance` command.
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/job/command.hpp"
#include "cmd/api/options/option_values.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "cmd/cli/submit/submission.hpp"
#include "cmd/cli/wait/waiter.hpp"
#include "cmd/client/routed_connection.hpp"
#include "cmd/io/notice.hpp"
#include "cmd/node/nested/nested_instance.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "exec/process/children.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr::cli {
namespace {

Config config_in(const Arguments& arguments) {
    const auto file = arguments.value("config");
    if (file && !path_exists(*file))
        throw system_failure("cannot read " + in_quotes(*file), ENOENT,
                             "give --config a TOML file");
    Config config = file ? load_config(*file) : Config{};
    if (const auto name = arguments.value("policy"))
        config.policies.scheduler.policy = parse_name<Policy>(*name, "a policy");
    return config;
}

// Exits with 1 if a job fails. A cancelled job does not count as a failure.
[[noreturn]] void wait_for_jobs(const Instance& instance) {
    try {
        Client client{instance};
        Waiter waiter{client, {}};
        const Selector failed{.states = {JobState::failed}};

        if (const auto left = waiter.select({.ended = false}).size();
            left > 0 && ::isatty(STDERR_FILENO) != 0)
            note(fmt::format("waiting for {}; Ctrl-C cancels", counted(left, "job")));
        waiter.wait_until_none({.ended = false}, failed);
        ::_exit(waiter.select(failed).empty() ? exit_done : exit_refused);
    } catch (const std::exception& failure) {
        ::_exit(report_failure(failure));
    }
}

// Waits for one particular child, and handles signals meanwhile. This process is a subreaper, so it
// has other children too.
class ChildWaiter {
public:
    // A terminal's signals reach the command directly. They do not end the instance, because the
    // command may be a shell that continues.
    int wait_for_command(pid_t command) {
        return wait_for_child(command, [&](const siginfo_t& signal) {
            if (signal.si_code == SI_KERNEL && signal.si_signo != SIGHUP) return;
            if (signal.si_signo != SIGUSR1 && signal.si_signo != SIGUSR2)
                stop_signal_ = signal.si_signo;
            ::kill(command, signal.si_signo);
        });
    }
    int wait_for_waiter(pid_t waiter) {
        return wait_for_child(waiter, [&](const siginfo_t& signal) {
            if (signal.si_signo == SIGUSR1 || signal.si_signo == SIGUSR2) return;
            stop_signal_ = signal.si_signo;
            ::kill(waiter, SIGKILL);
        });
    }
    // Returns the signal that told this process to end, or 0.
    [[nodiscard]] int stop_signal() const { return stop_signal_; }

private:
    int wait_for_child(pid_t child, const auto& on_signal) {
        if (child < 0) throw system_failure("cannot start a process");
        return await_child(child, signals_, on_signal);
    }

    sigset_t signals_ =
        block_signals({SIGCHLD, SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2});
    int stop_signal_ = 0;
};

int instance(const Arguments& arguments) {
    if (arguments.has("instance"))
        throw Error{ErrorKind::usage,
                    "instance creates its own instance, so it takes no --instance",
                    "to keep the new instance in a folder, give --keep"};
    const std::vector<std::string> command = command_of(arguments);
    Config config = config_in(arguments);
    NestedInstance nest{arguments.value("keep")};
    if (nest.open(std::move(config)).confinement == Confinement::none)
        note(
            "this instance has no cgroup of its own, so it pins its jobs by affinity; "
            "run 'rmgr status' inside it to see which limits are not enforced");

    std::vector<std::string> environment = own_environment();
    set_variable(environment, "RM_HOME", nest.instance().state);
    ChildWaiter children;
    Child child;
    try {
        child = spawn_program(command, environment, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
        nest.end_with_us(child);
    } catch (const Error& error) {
        note(error.line());
        return 127;
    }
    const int status = children.wait_for_command(child.pid);
    if (WIFSIGNALED(status)) return shell_code_of(status);
    const int jobs = children.stop_signal() != 0 ? 0 : children.wait_for_waiter(in_child([&] {
        wait_for_jobs(nest.instance());
    }));
    if (children.stop_signal() != 0) return 128 + children.stop_signal();
    return shell_code_of(status != 0 ? status : jobs);
}

}  // namespace

Command instance_command() {
    return {
        .operands = "[--] COMMAND [ARG...]",
        .description =
            "Runs COMMAND with a private queue, waits for the jobs in that queue, and then removes "
            "the queue. Inside a job of rmgr, Slurm, Grid Engine or HTCondor, the queue has "
            "exactly that job's resources, on all its nodes. Elsewhere it has this machine. From "
            "outside the job, 'rmgr --instance JOBID' reaches the queue.\n\n"
            "It exits with COMMAND's exit code. If that is 0 but a job has failed, it exits with "
            "1. If a signal ends it or COMMAND, the jobs are cancelled. Default logs are kept for "
            "30 days, in a folder whose name it prints at the end. The history is deleted, unless "
            "you give --keep.",
        .options = {{"policy",
                     0,
                     "NAME",
                     "Use this scheduling policy",
                     Offer::choices,
                     {"fcfs", "easy", "hybrid", "conservative", "adaptive"}},
                    {"config", 0, "FILE", "Take queues and other settings from FILE", Offer::file},
                    {"keep", 0, "DIR", "Keep its history and logs in this new folder",
                     Offer::directory},
                    shell_option()},
        .examples = {{"rmgr submit -N 4 -c 16 rmgr instance ./sweep.sh",
                      "Give a workflow 64 CPUs to schedule for itself"},
                     {"sbatch -N 2 --wrap 'rmgr instance ./sweep.sh'",
                      "Do the same on a Slurm cluster"},
                     {"rmgr instance --policy adaptive bash", "Try a policy in a shell"}},
        .offer = Offer::program,
        .run = instance,
        .on_failure = report_run_failure,
    };
}

}  // namespace rmgr::cli
