// The `submit` command. Its parts are in cmd/cli/submit.
#include "cmd/api/job/command.hpp"
#include "cmd/api/options/job_options.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/jobs/selection.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/stream/stream.hpp"
#include "cmd/cli/submit/dry_run.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "cmd/cli/submit/report.hpp"
#include "cmd/cli/submit/submission.hpp"
#include "cmd/cli/wait/waiter.hpp"
#include "cmd/client/given_hardware.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr::cli {
namespace {

int submit_many(Client& client, const Arguments& arguments) {
    if (arguments.value("dialect").value_or("rm") != "rm")
        throw Error{ErrorKind::usage, "--stream cannot be combined with --dialect",
                    "leave out --dialect"};
    const auto [ids, refused_any] = submit_stream(client, arguments);
    Waiter waiter{client, {}};
    if (arguments.has("wait") && !ids.empty()) waiter.wait_for(ids);
    return waiter.all_succeeded() && !refused_any ? exit_done : exit_refused;
}

int submit_own(Client& client, const Arguments& arguments) {
    PreparedJob submission = make_submission(arguments, Purpose::submit, client.instance());
    if (arguments.has("dry-run")) {
        describe(client, std::move(submission), arguments.has("json"));
        return exit_done;
    }
    const message::Submitted reply = send(client, submission);
    if (!reply.id) throw Error{ErrorKind::protocol, "the broker gave the job no id"};
    return report_submitted(client, *reply.id, reply.warnings, arguments);
}

int submit(const Arguments& arguments, ForeignSubmit submit_foreign) {
    Client client{chosen_instance(arguments)};
    if (!arguments.has("dry-run")) replace_restricted_broker(client.instance());
    if (arguments.has("stream")) return submit_many(client, arguments);
    if (const auto code = submit_foreign(arguments)) return *code;
    return submit_own(client, arguments);
}

}  // namespace

Command submit_command(ForeignSubmit submit_foreign) {
    return {
        .operands = "COMMAND [ARG...]",
        .description =
            "Queues COMMAND, and prints the job's id when the job is safely stored. The job gets "
            "your directory, environment, umask, niceness and soft limits. Its output and errors "
            "go to a log, which 'rmgr logs' prints.\n\n"
            "Put the options before COMMAND. Everything after it reaches the job unchanged. No "
            "shell is used, unless you give --shell. '< FILE' after the command is the same as "
            "--input FILE, but a pipe cannot be a job's input.\n\n"
            "In a --shell line, a pipeline fails if any of its stages fails, unless that stage "
            "only stopped because its reader had ended. Bash's own rule applies in the condition "
            "of if, elif, while or until, after !, and if the pipeline ends in grep -q, or in grep "
            "before ||.\n\n"
            "With --array, --each, --table or --grid, the job is an array of tasks. In its "
            "command, {task} is the task's number, {} is its line, and {COLUMN} is its value; see "
            "'rmgr help placeholders'.\n\n"
            "With --stream, each line of input is an object such as {\"command\": [\"gzip\", "
            "\"a\"], \"mem\": \"1G\"}. Its keys are these options, and the command line gives "
            "their defaults.\n\n"
            "A script can hold options in lines such as '#RM --cpus 4'; see 'rmgr help "
            "directives'. A script with #SBATCH or #$ lines, or a *.sub file, runs as it would on "
            "Slurm, Grid Engine or HTCondor.",
        .options = submit_options(),
        .examples = {{"rmgr submit gzip -9 reads.fastq", "Queue a command"},
                     {"rmgr submit -c 4 -m 8G -t 2h ./train.py --epochs 50",
                      "Book four CPUs and 8 GiB, for at most two hours"},
                     {"rmgr submit --shell 'sort words | uniq -c > counts'", "Queue a pipeline"},
                     {"rmgr submit -o 'logs/{name}-{id}.log' ./job.sh", "Choose the log's name"},
                     {"ls *.fastq | rmgr submit --each - gzip -9", "Run a task for each file"},
                     {"rmgr submit --table samples.csv --dry-run ./align {sample} {reads}",
                      "Preview a task for each row"},
                     {"rmgr submit --after 12 ./report.sh", "Start after job 12 has succeeded"}},
        .offer = Offer::program,
        .run = [=](const Arguments& arguments) { return submit(arguments, submit_foreign); },
    };
}

}  // namespace rmgr::cli
