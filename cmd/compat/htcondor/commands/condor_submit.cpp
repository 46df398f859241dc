#include <fmt/core.h>

#include "cmd/cli/submit/dry_run.hpp"
#include "cmd/compat/commands.hpp"
#include "cmd/compat/htcondor/query.hpp"
#include "cmd/compat/htcondor/submit_file/cluster.hpp"
#include "cmd/compat/htcondor/values.hpp"
#include "core/text.hpp"

namespace rmgr::compat::htcondor {
namespace {

struct CommandLine {
    explicit CommandLine(const Words& words);

    std::optional<std::string> file;
    Additions additions;
    std::optional<std::string> instance;
    Words ignored;
    bool is_terse = false;
    bool is_dry = false;
    bool is_json = false;
};

CommandLine::CommandLine(const Words& words) {
    for (auto next = words.begin(); next != words.end();) {
        const std::string& word = *next++;
        const auto take = [&]() -> const std::string& {
            if (next == words.end()) throw Error{ErrorKind::usage, word + " lacks its value"};
            return *next++;
        };
        const auto is = [&](std::string_view name, std::size_t least) {
            return is_option(word, name, least);
        };
        if (is("append", 1)) {
            additions.before_queue.push_back(take());
        } else if (is("batch-name", 1)) {
            additions.before_queue.push_back("batch_name = " + take());
        } else if (is("queue", 1)) {
            additions.queue = join({std::exchange(next, words.end()), words.end()}, " ");
        } else if (is("terse", 1)) {
            is_terse = true;
        } else if (is("dry-run", 3)) {
            is_dry = true;
            if (!word.starts_with("--")) take();
        } else if (is("json", 4)) {
            is_json = true;
        } else if (is("name", 1) || is("pool", 1) || is("remote", 1) || is("maxjobs", 3)) {
            const std::string& value = take();
            if (is("pool", 1) && value.find('/') != std::string::npos) {
                instance = value;
            } else {
                ignored.push_back(fmt::format("{} {}", word, value));
            }
        } else if (is("verbose", 1) || is("unused", 1) || is("debug", 2) || is("spool", 1) ||
                   is("single-cluster", 3) || is("factory", 4) || is("disable", 3)) {
            continue;
        } else if (is("file", 2)) {
            file = take();
        } else if (word.starts_with('-') && word != "-") {
            throw Error{ErrorKind::usage, "unrecognized argument " + in_quotes(word),
                        "docs/htcondor.md lists the options"};
        } else if (word.find('=') != std::string::npos) {
            additions.before.push_back(word);
        } else if (std::exchange(file, word)) {
            throw Error{ErrorKind::usage, "only one submit file can be given"};
        }
    }
}

int condor_submit(const cli::Arguments& arguments) try {
    const CommandLine line{arguments.operands};
    const Script script = !line.file && line.additions.queue
                              ? Script{"the command line"}
                              : Script::read(line.file.value_or("-"));
    cli::Arguments where = arguments;
    if (line.instance) where.options["instance"] = {*line.instance};
    Venue venue{where};
    const Translate translate = [&] {
        Translation job = translate_cluster(venue, script, line.additions);
        for (const std::string& option : line.ignored)
            job.ignore(option, "it has no counterpart here");
        return job;
    };
    if (line.is_dry) {
        Translation job = translate();
        cli::describe(venue.client(), submission_of(job), line.is_json);
        return cli::exit_done;
    }
    const Accepted job = submit(venue, translate);
    const std::int64_t count = job.spec.numbering().size();
    cli::print(line.is_terse
                   ? fmt::format("{0}.0 - {0}.{1}\n", job.id, count - 1)
                   : fmt::format("Submitting job(s){}\n{} job(s) submitted to cluster {}.\n",
                                 std::string(static_cast<std::size_t>(count), '.'), count, job.id));
    return cli::exit_done;
} catch (const Error& error) {
    return failure("ERROR: " + error.line());
}

}  // namespace
}  // namespace rmgr::compat::htcondor

rmgr::cli::Command rmgr::compat::condor_submit_command() {
    return foreign_command("[KEY=VALUE...] [FILE] [-queue ARGS]",
                           "Queues the jobs of a submit file, or of standard input, as HTCondor "
                           "would. Its cluster is a job of ours, and an array if it has several. "
                           "What has no counterpart here is passed over, and 'rmgr show' lists it. "
                           "--dry-run describes the job instead.",
                           {"rmgr condor_submit -append 'request_cpus = 4' job.sub",
                            "Queue a file, with one more line"},
                           htcondor::condor_submit);
}
