#include <fmt/core.h>

#include "cmd/api/job/command.hpp"
#include "cmd/api/options/job_options.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/cli/output/receipt.hpp"
#include "cmd/cli/stream/stream.hpp"
#include "cmd/cli/submit/dry_run.hpp"
#include "cmd/cli/submit/job_flags.hpp"
#include "cmd/cli/submit/redirections.hpp"
#include "cmd/cli/submit/submission.hpp"
#include "cmd/cli/wait/waiter.hpp"
#include "cmd/client/given_hardware.hpp"
#include "cmd/client/records.hpp"
#include "cmd/compat/foreign_file.hpp"
#include "core/base/text.hpp"
#include "core/messages/submitting.hpp"

namespace rmgr::cli {
namespace {

int submit_many(Client& client, const Arguments& arguments) {
    if (arguments.value("dialect").value_or("rm") != "rm")
        throw Error{ErrorKind::usage, "--stream takes only our own options", "leave out --dialect"};
    const auto [ids, refused_any] = submit_stream(client, arguments);
    Waiter waiter{client, {}};
    if (arguments.has("wait") && !ids.empty()) waiter.wait_for(ids);
    return waiter.all_succeeded() && !refused_any ? exit_done : exit_refused;
}

// Once the job is on disk.
int follow_up(Client& client, JobId id, std::span<const std::string> warnings,
              const Arguments& arguments) {
    for (const std::string& warning : warnings) note(printable(warning));
    if (!arguments.has("json")) print_job_receipt(fmt::format("{}\n", id), id);
    Waiter waiter{client, {}};
    if (arguments.has("wait")) waiter.wait_for(RangeSet{id});
    if (arguments.has("json")) print_job_receipt(to_json(fetch_record(client, id)) + '\n', id);
    return waiter.all_succeeded() ? exit_done : exit_refused;
}

int submit_own(Client& client, const Arguments& arguments) {
    Submission submission = make_submission(arguments, Purpose::submit, client.instance());
    if (arguments.has("dry-run")) {
        describe(client, std::move(submission), arguments.has("json"));
        return exit_done;
    }
    const message::Submitted reply = send(client, submission);
    if (!reply.id) throw Error{ErrorKind::protocol, "the broker gave the job no id"};
    return follow_up(client, *reply.id, reply.warnings, arguments);
}

int submit_foreign(compat::Venue& venue, compat::ForeignFile file, const Arguments& arguments) {
    check_no_descriptor_in(std::span{arguments.operands}.subspan(1));
    JobOptions options;
    for (const Arguments& flags : file.flags) options.apply(flags);
    if (const auto path = redirected_input(options)) file.flags.back().options["input"] = {*path};
    if (arguments.has("dry-run"))
        return compat::dry_run(venue, file.translate(), arguments.has("json"), file.flags);
    const compat::Accepted job = compat::submit(venue, file.translate, file.flags);
    return follow_up(venue.client(), job.id, job.warnings, arguments);
}

int submit(const Arguments& arguments) {
    compat::Venue venue{arguments};
    if (!arguments.has("dry-run")) replace_restricted_broker(venue.client().instance());
    if (arguments.has("stream")) return submit_many(venue.client(), arguments);
    if (auto file = compat::foreign_file(venue, arguments))
        return submit_foreign(venue, std::move(*file), arguments);
    return submit_own(venue.client(), arguments);
}

}  // namespace

Command submit_command() {
    std::vector<Option> options = job_options();
    options.insert(
        options.end(),
        {shell_option(),
         {.name = "dialect",
          .value = "NAME",
          .help = "Read the file as slurm, gridengine, htcondor or rm would (default: by its look)",
          .offer = Offer::choices,
          .choices = {"slurm", "gridengine", "htcondor", "rm"}},
         {.name = "stream", .help = "Queue a job for each line of JSON on standard input"},
         {.name = "wait", .help = "Wait for the job to end; exit 1 unless it succeeds"},
         {.name = "dry-run", .help = "Check and describe the job without queueing it"},
         {.name = "json", .help = "Print the job as JSON, in place of its id"}});
    return {
        .operands = "COMMAND [ARG...]",
        .description =
            "Queues COMMAND and prints the job's id once it is safely on disk. The job gets your "
            "directory, environment, umask, niceness and soft limits. Its output and errors go to "
            "a log that 'rmgr logs' prints.\n\n"
            "Options end at the command, whose arguments reach it byte for byte. There is no shell "
            "unless --shell asks for one. '< FILE' after the command is the same as --input FILE; "
            "a pipe cannot be a job's input.\n\n"
            "In a --shell line, a pipeline fails if any of its stages fails, unless that stage was "
            "only cut off by its reader. A pipeline keeps bash's answer in the condition of if, "
            "elif, while or until, after !, and when it ends in grep -q, or in grep before ||.\n\n"
            "With --array, --each, --table or --grid the job is an array of tasks. In its command "
            "{task} is the task's number, {} its line and {COLUMN} its value. {.}, {/}, {//}, {/.} "
            "and {#} are as in GNU parallel. If no {} is given, "
            "the line is the last argument. A value always stays one word, even in the line of "
            "--shell "
            "or sh -c.\n\n"
            "With --stream each line is an object such as {\"command\": [\"gzip\", \"a\"], "
            "\"mem\": \"1G\"}. Its keys are these options, and flags give the defaults.\n\n"
            "A script may carry options in lines such as '#RM --cpus 4' before its first command. "
            "Options on the command line win. A script with #SBATCH or #$ lines, or a *.sub file, "
            "is run as Slurm, Grid Engine or HTCondor would run it.",
        .options = std::move(options),
        .examples = {{"rmgr submit gzip -9 reads.fastq", "Queue a command"},
                     {"rmgr submit -c 4 -m 8G -t 2h ./train.py --epochs 50",
                      "Book four CPUs and 8 GiB, for at most two hours"},
                     {"rmgr submit --shell 'sort words | uniq -c > counts'", "Queue a pipeline"},
                     {"rmgr submit -o 'logs/{name}-{id}.log' ./job.sh", "Choose the log's name"},
                     {"ls *.fastq | rmgr submit --each - gzip -9", "Run a task for each file"},
                     {"rmgr submit --table samples.csv --dry-run ./align {sample} {reads}",
                      "Preview a task for each row"},
                     {"rmgr submit --after 12 ./report.sh", "Start once job 12 has succeeded"}},
        .offer = Offer::program,
        .run = submit,
    };
}

}  // namespace rmgr::cli
