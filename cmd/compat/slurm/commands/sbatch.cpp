// Implements `sbatch`, which submits a script.
#include <fmt/core.h>

#include "cmd/cli/output/print.hpp"
#include "cmd/cli/output/receipt.hpp"
#include "cmd/compat/common/entries.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/slurm/commands/commands.hpp"
#include "cmd/compat/slurm/job.hpp"
#include "cmd/compat/slurm/options.hpp"
#include "cmd/io/notice.hpp"

namespace rmgr::compat {
namespace {

int sbatch(const Arguments& arguments) {
    slurm::Options command_line = slurm::sbatch_options();
    auto command =
        read_command_line(command_line, arguments.operands, slurm::Options::Operands::end_options);
    if (!command) return exit_done;
    const auto line = command_line.value("wrap");
    if (line && !command->empty())
        throw Error{ErrorKind::usage, "Script arguments not permitted with --wrap option"};
    if (command->empty()) command = {"-"};
    if (command->front() == "/dev/stdin") command->front() = "-";
    const Script script = line ? Script{"--wrap", fmt::format("#!/bin/sh\n{}\n", *line)}
                               : Script::read(command->front());
    const slurm::Options options = options_for(line ? Script{} : script, command_line);

    TargetInstance target{arguments};
    const Translate translate = [&] { return translate_batch(target, script, *command, options); };
    if (options.has("test-only") || options.has("dry-run"))
        return dry_run(target, translate(), options.has("json"));
    const JobId id = submit(target, translate).id;
    if (options.has("parsable") || !options.has("quiet"))
        cli::print_job_receipt(
            fmt::format("{}{}\n", options.has("parsable") ? "" : "Submitted batch job ", id), id);
    std::int64_t code = 0;
    if (options.has("wait")) {
        await_end(target.client(), id, [&](const Entry& task) {
            if (task.job.state != JobState::succeeded)
                code = std::max({code, task.job.exit_code.value_or(1), std::int64_t{1}});
        });
    }
    return static_cast<int>(code);
}

}  // namespace

cli::Command sbatch_command() {
    return foreign_command("[SCRIPT [ARG...]]",
                           "Queues a copy of SCRIPT, or of standard input, as Slurm would: with "
                           "its #SBATCH lines, the SBATCH_ variables and Slurm's options. "
                           "A partition, account or feature that is not known here is ignored, "
                           "and 'rmgr show' lists it. --test-only describes the job instead.",
                           {"rmgr sbatch --array=1-10 -c 2 --mem=4G job.sh", "Queue ten tasks"},
                           sbatch);
}

}  // namespace rmgr::compat
