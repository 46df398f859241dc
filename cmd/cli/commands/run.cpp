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
        .on_failure = report_run_failure,
    };
}

}  // namespace rmgr::cli
