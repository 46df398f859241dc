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

// A job that the command has cancelled is no failure.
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

// Waits for one child at a time. As a subreaper, we have others too.
class Vigil {
public:
    // A terminal's signals reach the command by themselves, and it may be a shell that lives on.
    int outlast_command(pid_t command) {
        return outlast(command, [&](const siginfo_t& signal) {
            if (signal.si_code == SI_KERNEL && signal.si_signo != SIGHUP) return;
            if (signal.si_signo != SIGUSR1 && signal.si_signo != SIGUSR2) ending_ = signal.si_signo;
            ::kill(command, signal.si_signo);
        });
    }
    int outlast_waiter(pid_t waiter) {
        return outlast(waiter, [&](const siginfo_t& signal) {
            if (signal.si_signo == SIGUSR1 || signal.si_signo == SIGUSR2) return;
            ending_ = signal.si_signo;
            ::kill(waiter, SIGKILL);
        });
    }
    // The signal that has told us to end, or 0.
    [[nodiscard]] int ending() const { return ending_; }

private:
    int outlast(pid_t child, const auto& on_signal) {
        if (child < 0) throw system_failure("cannot start a process");
        return await_child(child, signals_, on_signal);
    }

    sigset_t signals_ =
        block_signals({SIGCHLD, SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2});
    int ending_ = 0;
};

int instance(const Arguments& arguments) {
    if (arguments.has("instance"))
        throw Error{ErrorKind::usage, "this command makes an instance of its own",
                    "to keep it in a folder, give --keep"};
    const std::vector<std::string> command = command_of(arguments);
    Config config = config_in(arguments);
    NestedInstance nest{arguments.value("keep")};
    if (nest.open(std::move(config)).confinement == Confinement::none)
        note(
            "this instance has no cgroup of its own, so it pins its jobs by affinity; "
            "'rmgr status' inside it says what is not enforced");

    std::vector<std::string> environment = own_environment();
    set_variable(environment, "RM_HOME", nest.instance().state);
    Vigil vigil;
    Child child;
    try {
        child = spawn_program(command, environment, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
        nest.end_with_us(child);
    } catch (const Error& error) {
        note(error.line());
        return 127;
    }
    const int status = vigil.outlast_command(child.pid);
    if (WIFSIGNALED(status)) return shell_code_of(status);
    const int jobs = vigil.ending() != 0
                         ? 0
                         : vigil.outlast_waiter(in_child([&] { wait_for_jobs(nest.instance()); }));
    if (vigil.ending() != 0) return 128 + vigil.ending();
    return shell_code_of(status != 0 ? status : jobs);
}

}  // namespace

Command instance_command() {
    return {
        .operands = "[--] COMMAND [ARG...]",
        .description =
            "Runs COMMAND with a private queue of its own, waits for that queue's jobs, and clears "
            "up. Inside a job of rmgr, Slurm, Grid Engine or HTCondor, the queue has exactly what "
            "that job holds, on all its nodes. Elsewhere it has this machine. From outside, 'rmgr "
            "--instance JOBID' reaches it.\n\n"
            "It exits with COMMAND's code, or if that is 0 and a job has failed, with 1. A signal "
            "that ends it or COMMAND cancels the jobs. Default logs are kept for 30 days, in a "
            "folder that it names at the end. The history goes with the instance, unless --keep is "
            "given.",
        .options = {{"policy",
                     0,
                     "NAME",
                     "Schedule by this policy",
                     Offer::choices,
                     {"fcfs", "easy", "hybrid", "conservative", "adaptive"}},
                    {"config", 0, "FILE", "Take queues and other settings from FILE", Offer::file},
                    {"keep", 0, "DIR", "Keep its history and logs in this new folder",
                     Offer::directory},
                    shell_option()},
        .examples = {{"rmgr submit -N 4 -c 16 rmgr instance ./sweep.sh",
                      "Give a workflow 64 CPUs to schedule for itself"},
                     {"sbatch -N 2 --wrap 'rmgr instance ./sweep.sh'",
                      "The same on a Slurm cluster"},
                     {"rmgr instance --policy adaptive bash", "Try a policy in a shell"}},
        .offer = Offer::program,
        .run = instance,
        .on_failure = report_run_failure,
    };
}

}  // namespace rmgr::cli
