// The `run` command.
#include "cmd/api/options/job_options.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/run/foreground.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "cmd/cli/submit/submission.hpp"
#include "cmd/client/given_hardware.hpp"

namespace rmgr::cli {
namespace {

int run(const Arguments& arguments) {
    Client client{chosen_instance(arguments)};
    replace_restricted_broker(client.instance());
    return run_in_foreground(
        client, make_submission(arguments, Purpose::run, client.instance()).request, true);
}

}  // namespace

Command run_command() {
    std::vector<Option> options = job_options(Purpose::run);
    options.push_back(shell_option());
    return {
        .operands = "COMMAND [ARG...]",
        .description =
            "Queues COMMAND as 'rmgr submit' does, waits for it, and connects it to your input and "
            "output. If both are a terminal, the job also gets a terminal, so shells and editors "
            "work.\n\n"
            "It exits with the job's own exit code, with 128+N if signal N ended the job, or with "
            "125 if rmgr itself fails. It never exits with 0 for a job that failed or was "
            "cancelled.\n\n"
            "Ctrl-C cancels a job that is still waiting, and is passed to a job that has started. "
            "To cancel a job that ignores it, press Ctrl-] three times; without a terminal, press "
            "Ctrl-C again. If this command is killed, its job is cancelled.",
        .options = std::move(options),
        .examples = {{"rmgr run -c 4 make -j4", "Build as soon as four CPUs are free"},
                     {"rmgr run -m 2G -t 30m bash", "Open a shell with limits"},
                     {"rmgr run -m 1G sort < words > sorted", "Use a job as a filter"}},
        .offer = Offer::program,
        .run = run,
        .on_failure = report_run_failure,
    };
}

}  // namespace rmgr::cli
