// Implements `sacct`, which reports the results of jobs.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/common/target_instance.hpp"
#include "cmd/compat/slurm/commands/commands.hpp"
#include "cmd/compat/slurm/filter.hpp"
#include "cmd/compat/slurm/ids.hpp"
#include "cmd/compat/slurm/options.hpp"
#include "cmd/compat/slurm/report.hpp"
#include "cmd/compat/slurm/states.hpp"
#include "cmd/compat/slurm/values.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::slurm {
namespace {

using Text = std::string;
using Row = const Entry&;

// Slurm reports a job's usage on a separate line, for the step that runs its script.
enum class Shown : std::uint8_t { both, job, step };

struct SacctField {
    std::string_view name;
    int width;  // A negative width aligns to the left.
    Shown shown;
    Text (*text)(Row);
};

Text cpu_time(Row row) {
    const Duration used = row.job.usage.cpu.value_or(Duration{});
    const Text whole = full_time(used);
    return used < std::chrono::hours{1}
               ? fmt::format("{}.{:03}", whole.substr(3), used.count() / 1000 % 1000)
               : whole;
}

Text peak_memory(Row row) {
    return row.job.usage.peak_memory ? fmt::format("{}K", *row.job.usage.peak_memory / kib) : "";
}

Text number(std::int64_t value) {
    return std::to_string(value);
}

Text unmeasured(Row /*row*/) {
    return {};
}

// clang-format off
constexpr auto sacct_fields = std::to_array<SacctField>({
    {"JobID", -12, Shown::both, id_of},
    {"JobIDRaw", -12, Shown::both, [](Row row) { return number(raw_id_of(row)); }},
    {"JobName", 10, Shown::both, [](Row row) { return row.job.name; }},
    {"Partition", 10, Shown::job, [](Row row) { return row.job.queue; }},
    {"Account", 10, Shown::both, [](Row row) { return row.job.account.value_or(""); }},
    {"User", 9, Shown::job, [](Row row) { return row.job.user; }},
    {"State", 10, Shown::both, [](Row row) { return Text{state_of(row).full}; }},
    {"ExitCode", 8, Shown::both, exit_code_of},
    {"DerivedExitCode", 15, Shown::job, exit_code_of},
    {"Reason", 22, Shown::job, reason_of},
    {"AllocCPUS", 10, Shown::both, [](Row row) { return number(cpus_of(row)); }},
    {"NCPUS", 10, Shown::both, [](Row row) { return number(cpus_of(row)); }},
    {"ReqCPUS", 8, Shown::both, [](Row row) { return number(cpus_of(row)); }},
    {"NNodes", 8, Shown::both, [](Row row) { return number(row.job.request.node_count); }},
    {"ReqNodes", 8, Shown::both, [](Row row) { return number(row.job.request.node_count); }},
    {"AllocNodes", 10, Shown::both, [](Row row) { return number(std::ssize(row.job.nodes)); }},
    {"NTasks", 8, Shown::step, [](Row /*row*/) { return number(1); }},
    {"NodeList", 15, Shown::both,
     [](Row row) { return row.job.nodes.empty() ? "None assigned" : nodes_of(row); }},
    {"Submit", 19, Shown::both, [](Row row) { return timestamp_text(row.job.submitted_at, ""); }},
    {"Eligible", 19, Shown::both, [](Row row) {
         return timestamp_text(std::max(row.job.submitted_at, row.job.rules.begin), "");
     }},
    {"Start", 19, Shown::both, [](Row row) { return timestamp_text(row.job.started_at, "Unknown"); }},
    {"End", 19, Shown::both, [](Row row) { return timestamp_text(row.job.ended_at, "Unknown"); }},
    {"Elapsed", 10, Shown::both, [](Row row) { return full_time(row.run_time()); }},
    {"ElapsedRaw", 10, Shown::both, [](Row row) { return number(seconds_of(row.run_time())); }},
    {"Timelimit", 10, Shown::job,
     [](Row row) { return row.job.limits.time ? full_time(*row.job.limits.time) : "UNLIMITED"; }},
    {"TimelimitRaw", 12, Shown::job, [](Row row) {
         return row.job.limits.time ? number(seconds_of(*row.job.limits.time) / 60) : "UNLIMITED";
     }},
    {"CPUTime", 10, Shown::both, [](Row row) { return full_time(row.run_time() * cpus_of(row)); }},
    {"CPUTimeRAW", 10, Shown::both,
     [](Row row) { return number(seconds_of(row.run_time()) * cpus_of(row)); }},
    {"TotalCPU", 10, Shown::both, cpu_time},
    {"AveCPU", 10, Shown::step, cpu_time},
    {"MaxRSS", 10, Shown::step, peak_memory},
    {"AveRSS", 10, Shown::step, peak_memory},
    {"MaxVMSize", 10, Shown::step, unmeasured},
    {"AveVMSize", 10, Shown::step, unmeasured},
    {"UserCPU", 10, Shown::step, unmeasured},
    {"SystemCPU", 10, Shown::step, unmeasured},
    {"MaxDiskRead", 11, Shown::step, unmeasured},
    {"MaxDiskWrite", 12, Shown::step, unmeasured},
    {"AveDiskRead", 11, Shown::step, unmeasured},
    {"AveDiskWrite", 12, Shown::step, unmeasured},
    {"MaxPages", 10, Shown::step, unmeasured},
    {"UID", 10, Shown::step, unmeasured},
    {"Group", 10, Shown::step, unmeasured},
    {"ReqMem", 10, Shown::job, [](Row row) { return memory_text(row.job.request.memory); }},
    {"ReqTRES", 10, Shown::job, resources_of},
    {"AllocTRES", 10, Shown::both, resources_of},
    {"Priority", 10, Shown::job, [](Row row) { return number(row.job.rules.priority); }},
    {"Restarts", 8, Shown::job, [](Row row) { return number(row.job.attempt.value_or(1) - 1); }},
    {"WorkDir", 20, Shown::job, [](Row row) { return row.job.cwd; }},
    {"StdOut", 20, Shown::job, [](Row row) { return row.job.output.value_or(""); }},
    {"StdErr", 20, Shown::job, [](Row row) { return row.job.error.value_or(""); }},
    {"Comment", 14, Shown::job, [](Row row) { return row.tag("comment").value_or(""); }},
    {"QOS", 10, Shown::job, [](Row /*row*/) { return Text{"normal"}; }},
    {"Cluster", 10, Shown::both, [](Row /*row*/) { return Text{"rmgr"}; }},
});
// clang-format on

std::string chosen_format(const Options& options) {
    if (options.has("format")) return join(options.items("format"), ",");
    if (options.has("brief")) return "JobID,State,ExitCode";
    if (options.has("long"))
        return "JobID,JobIDRaw,JobName,Partition,MaxRSS,AveCPU,NTasks,AllocCPUS,Elapsed,State,"
               "ExitCode,ReqMem,ReqTRES,AllocTRES";
    return variable("SACCT_FORMAT")
        .value_or("JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode");
}

Words cells_of(const Entry& entry, std::span<const std::size_t> chosen, bool as_step) {
    Words cells;
    for (const std::size_t index : chosen) {
        const SacctField& field = sacct_fields.at(index);
        Text& cell = cells.emplace_back(
            field.shown == (as_step ? Shown::job : Shown::step) ? "" : field.text(entry));
        if (as_step && field.name.starts_with("JobID")) cell += ".batch";
        if (as_step && field.name == "JobName") cell = "batch";
    }
    return cells;
}

int sacct(const Arguments& arguments) {
    Options options{
        {.used =
             "A,accounts>account= X,allocations a,allusers array b,brief delimiter= E,endtime= "
             "o,format= fields>format= e,helpformat j,jobs= l,long name= N,nodelist= n,noheader "
             "p,parsable P,parsable2 r,partition= S,starttime= s,state>states= u,user= uid>user=",
         .ignored = "L,allclusters M,clusters= c,completion D,duplicates federation local "
                    "noconvert q,qos= T,truncate units= v,verbose",
         .refused = "json yaml"}};
    const auto stray = read_command_line(options, arguments.operands);
    if (!stray) return exit_done;
    if (!stray->empty())
        throw Error{ErrorKind::usage, "Unknown arguments: " + printable(join(*stray, " "))};
    std::vector<Report::Known> known(sacct_fields.size());
    std::ranges::transform(sacct_fields, known.begin(), [](const SacctField& field) {
        return Report::Known{field.name, field.width};
    });
    if (options.has("helpformat")) {
        for (const SacctField& field : sacct_fields) cli::print(fmt::format("{}\n", field.name));
        return exit_done;
    }
    const Report report{chosen_format(options), known, options};
    const Filter filter{options};
    TargetInstance target{arguments};
    Selector select = select_ids(target.client(), {join(options.items("jobs"), ",")});
    select.own = !options.has("allusers");
    filter.narrow(select);
    if (options.has("starttime") || !options.has("jobs"))
        select.active_since =
            parse_timestamp(options.value("starttime").value_or("today"), Day::today);
    const WallTime latest = options.has("endtime")
                                ? parse_timestamp(options.value("endtime").value(), Day::today)
                                : WallTime::max();

    std::vector<std::pair<JobId, Text>> lines;
    const auto add = [&](const Entry& entry) {
        const JobRecord& job = entry.job;
        if (!filter.passes(entry) || job.submitted_at > latest ||
            (job.ended_at && job.ended_at < select.active_since))
            return;
        lines.emplace_back(entry.id(), report.line(cells_of(entry, report.chosen(), false)));
        if (job.started_at && !options.has("allocations") &&
            (entry.is_running() || has_ended(job.state)))
            lines.back().second += report.line(cells_of(entry, report.chosen(), true));
    };
    if (!options.has("jobs") || !select.ids.empty())
        for_each_entry(target.client(), select,
                       options.has("array") ? Tasks::each : Tasks::waiting_together, add);
    std::ranges::stable_sort(lines, {}, &std::pair<JobId, Text>::first);
    Text text = report.heading();
    for (const auto& [id, line] : lines) text += line;
    cli::print(text);
    return exit_done;
}

}  // namespace
}  // namespace rmgr::compat::slurm

rmgr::cli::Command rmgr::compat::sacct_command() {
    return foreign_command(
        "[-j ID,...]",
        "Lists jobs with their states and results as Slurm would. Without -j it lists your jobs "
        "since "
        "midnight or since -S. --helpformat lists the fields for -o.",
        {"rmgr sacct -j 12 -o JobID,State,Elapsed,MaxRSS", "Show what job 12 used"}, slurm::sacct);
}
