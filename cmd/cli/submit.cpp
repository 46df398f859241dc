#include <fmt/core.h>

#include "cmd/cli/commands.hpp"
#include "cmd/cli/input/job_options.hpp"
#include "cmd/cli/input/selection.hpp"
#include "cmd/cli/input/submission.hpp"
#include "cmd/cli/view/job_card.hpp"
#include "cmd/cli/view/output.hpp"
#include "cmd/cli/view/waiter.hpp"
#include "core/text.hpp"

namespace rmgr::cli {
namespace {

void print_id(JobId id) {
    try {
        print(fmt::format("{}\n", id));
    } catch (const Error& error) {
        throw Error{error.kind(), error.what(), fmt::format("job {} was submitted even so", id)};
    }
}

int submit(const Arguments& arguments) {
    Client client{chosen_instance(arguments)};
    message::Submit request = make_submission(arguments, client.instance());
    request.dry_run = arguments.has("dry-run");
    const message::Submitted reply = client.call(request);
    for (const std::string& warning : reply.warnings) note(printable(warning));

    const bool json = arguments.has("json");
    if (reply.preview) {
        print(json ? to_json(std::vector{*reply.preview}) + '\n'
                   : job_card(*reply.preview, Screen::of_stdout()));
        return exit_done;
    }
    if (!reply.id) throw Error{ErrorKind::protocol, "the broker gave the job no id"};
    if (!json) print_id(*reply.id);
    Waiter waiter{client, {}};
    if (arguments.has("wait")) waiter.wait_for(RangeSet{*reply.id});
    if (json) print_json(fetch_job(client, *reply.id));
    return waiter.all_succeeded() ? exit_done : exit_refused;
}

}  // namespace

Command submit_command() {
    std::vector<Option> options = job_options();
    options.insert(options.end(),
                   {shell_option(),
                    hold_option(),
                    {.name = "wait", .help = "Wait for the job to end; exit 1 unless it succeeds"},
                    {.name = "dry-run", .help = "Check and describe the job without queueing it"},
                    {.name = "json", .help = "Print the job as JSON, in place of its id"}});
    return {
        .operands = "COMMAND [ARG...]",
        .description =
            "Queues COMMAND and prints the job's id once it is safely on disk. The job gets your "
            "directory, environment, umask, niceness and soft limits. Its output and errors go to "
            "a log "
            "that 'rmgr logs' prints.\n\n"
            "Options end at the command, whose arguments reach it byte for byte. There is no "
            "shell unless --shell asks for one.\n\n"
            "A script may carry options in lines such as '#RM --cpus 4' before its first command. "
            "Options on the command line win.",
        .options = std::move(options),
        .examples = {{"rmgr submit gzip -9 reads.fastq", "Queue a command"},
                     {"rmgr submit -c 4 -m 8G -t 2h ./train.py --epochs 50",
                      "Book four CPUs and 8 GiB, for at most two hours"},
                     {"rmgr submit --shell 'sort words | uniq -c > counts'", "Queue a pipeline"},
                     {"rmgr submit -o 'logs/{name}-{id}.log' ./job.sh", "Choose the log's name"}},
        .offer = Offer::program,
        .run = submit,
    };
}

}  // namespace rmgr::cli
