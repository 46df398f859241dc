// Implements `condor_submit`, which submits the jobs of a submit file.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/output/print.hpp"
#include "cmd/cli/output/receipt.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/htcondor/commands/commands.hpp"
#include "cmd/compat/htcondor/query.hpp"
#include "cmd/compat/htcondor/submit_file/cluster.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::htcondor {
namespace {

// The real -dry-run takes a file to write to. Ours accepts that file and ignores it.
constexpr std::string_view known =
    "a|ppend= b|atch-name= q|ueue... t|erse -dry-run dry|-run= json n|ame= p|ool= r|emote= "
    "max|jobs= v|erbose u|nused de|bug s|pool sin|gle-cluster fact|ory dis|able fi|le=";

bool is_definition(const std::string& word) {
    return word.find('=') != std::string::npos;
}

Additions additions_in(const GivenOptions& options, const Words& operands) {
    Additions additions;
    std::ranges::copy_if(operands, std::back_inserter(additions.before), is_definition);
    for (const GivenOption& given : options.all()) {
        if (given.name == "append") additions.before_queue.push_back(given.value());
        if (given.name == "batch-name")
            additions.before_queue.push_back("batch_name = " + given.value());
        if (given.name == "queue") additions.queue = join(given.values, " ");
    }
    return additions;
}

Script submit_file_in(const GivenOptions& options, Words operands) {
    std::erase_if(operands, is_definition);
    if (const auto file = options.value("file")) operands.push_back(*file);
    if (operands.size() > 1) throw Error{ErrorKind::usage, "only one submit file can be given"};
    if (!operands.empty()) return Script::read(operands.front());
    return options.has("queue") ? Script{"the command line"} : Script::read("-");
}

bool has_no_counterpart(const GivenOption& given) {
    if (given.name == "pool") return given.value().find('/') == std::string::npos;
    return allows({"name", "remote", "maxjobs"}, given.name);
}

int condor_submit(const Arguments& arguments) try {
    GivenOptions options;
    const Words operands = options.read_among_operands(arguments.operands, syntax_for(known));
    const Script script = submit_file_in(options, operands);
    TargetInstance target = target_for(arguments, options);
    const Translate translate = [&] {
        Translation job = translate_cluster(target, script, additions_in(options, operands));
        for (const GivenOption& given : options.all()) {
            if (has_no_counterpart(given)) job.ignore(given.text());
        }
        return job;
    };
    if (options.has("dry-run") || options.has("-dry-run"))
        return dry_run(target, translate(), options.has("json"));
    const Accepted job = submit(target, translate);
    const std::int64_t count = job.spec.numbering().size();
    cli::print_job_receipt(
        options.has("terse")
            ? fmt::format("{0}.0 - {0}.{1}\n", job.id, count - 1)
            : fmt::format("Submitting job(s){}\n{} job(s) submitted to cluster {}.\n",
                          std::string(static_cast<std::size_t>(count), '.'), count, job.id),
        job.id);
    return exit_done;
} catch (const Error& error) {
    return failure("ERROR: " + error.line());
}

}  // namespace
}  // namespace rmgr::compat::htcondor

rmgr::cli::Command rmgr::compat::condor_submit_command() {
    return foreign_command(
        "[KEY=VALUE...] [FILE] [-queue ARGS]",
        "Queues the jobs of a submit file, or of standard input, as HTCondor "
        "would. The cluster becomes one rmgr job, or an array if it has several jobs. "
        "A setting that rmgr does not support is ignored, and 'rmgr show' lists it. "
        "--dry-run describes the job instead.",
        {"rmgr condor_submit -append 'request_cpus = 4' job.sub",
         "Queue a file, with one more line"},
        htcondor::condor_submit);
}
