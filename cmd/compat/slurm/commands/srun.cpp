// Implements `srun`, which runs a step, and first submits a job for it if there is none.
#include "cmd/cli/run/foreground.hpp"
#include "cmd/cli/submit/dry_run.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/slurm/commands/commands.hpp"
#include "cmd/compat/slurm/job.hpp"
#include "cmd/compat/slurm/options.hpp"
#include "cmd/compat/slurm/step.hpp"
#include "cmd/io/notice.hpp"
#include "core/launch/environment.hpp"
#include "exec/process/self.hpp"

namespace rmgr::compat {
namespace {

// Returns the options that the step still needs inside its job, or none if it is one plain task.
Words step_options(const slurm::Options& options, const Translation& job) {
    Words words;
    for (const char* name : {"input", "output", "error", "label", "kill-on-bad-exit"}) {
        if (const GivenOption* given = options.last_of({name})) words.push_back(given->text());
    }
    const bool is_one = find_variable(job.options.variables, "SLURM_TASKS_PER_NODE") == "1";
    if (options.has("pty") && !is_one) return {};
    if (!words.empty() || !is_one || (options.has("signal") && !options.has("pty")))
        words.emplace_back("--");
    return words;
}

int srun(const Arguments& arguments) {
    slurm::Options options = slurm::srun_options();
    const auto command =
        read_command_line(options, arguments.operands, slurm::Options::Operands::end_options);
    if (!command) return exit_done;
    if (command->empty()) throw Error{ErrorKind::usage, "No command given to execute"};
    TargetInstance target{arguments};
    const bool is_inside = enclosing_job(target.client().instance()).has_value();
    if (const auto id = options.value("jobid");
        id && (!is_inside || id != variable("SLURM_JOB_ID")))
        throw Error{ErrorKind::usage, "--jobid can only name the job that srun runs in",
                    "run it from that job's script"};
    if (is_inside && !options.has("pty")) return run_step_in_job(options, *command);
    if (is_inside) return JobStart{.command = *command, .environment = own_environment()}.exec();

    Translation job = translate_job(target, options);
    job.spec().command = *command;
    job.options.hold = false;
    complete(job.spec().request);
    if (const Words words = step_options(options, job); !words.empty())
        job.tag("step", to_json(words));
    options.with({"dependency"}, [&](const GivenOption& given) {
        slurm::translate_dependencies(job, given.value());
    });
    cli::PreparedJob submission = submission_of(job);
    if (!options.has("test-only"))
        return cli::run_in_foreground(target.client(), std::move(submission.request),
                                      options.has("pty"));
    cli::describe(target.client(), std::move(submission), false);
    return exit_done;
}

}  // namespace

cli::Command srun_command() {
    return foreign_command(
        "COMMAND [ARG...]",
        "Inside a job, runs COMMAND as a step: one copy for each task, on CPUs of that job that no "
        "other step is using. Outside a job it first queues a job for the step, as 'rmgr run' "
        "does. It "
        "takes Slurm's options.",
        {"rmgr srun -n 2 -l hostname", "Run two tasks, and mark each line with its task"}, srun);
}

}  // namespace rmgr::compat
