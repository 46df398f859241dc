// Implements `squeue`, which lists unfinished jobs.
#include <fmt/core.h>

#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/common/foreign_error.hpp"
#include "cmd/compat/common/target_instance.hpp"
#include "cmd/compat/slurm/commands/commands.hpp"
#include "cmd/compat/slurm/filter.hpp"
#include "cmd/compat/slurm/format.hpp"
#include "cmd/compat/slurm/ids.hpp"
#include "cmd/compat/slurm/options.hpp"
#include "cmd/compat/slurm/states.hpp"
#include "cmd/compat/slurm/values.hpp"
#include "cmd/io/notice.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat::slurm {
namespace {

using Text = std::string;
using Row = const Entry&;

Text nodes_or_reason(Row row) {
    const std::string_view state = state_of(row).brief;
    return state == "PD" || state == "F" || state == "TO" || state == "OOM"
               ? fmt::format("({})", reason_of(row))
               : nodes_of(row);
}

Text end_time(Row row) {
    const JobRecord& job = row.job;
    if (!row.is_running() || !job.limits.time) return timestamp_text(job.ended_at, "N/A");
    // Pauses make the end later. Rounding to seconds keeps it the same from one listing to the
    // next.
    const auto paused =
        std::chrono::round<std::chrono::seconds>(wall_time() - *job.started_at - row.run_time());
    return timestamp_text(
        std::chrono::floor<WallTime::duration>(*job.started_at + paused + *job.limits.time), "");
}

// clang-format off
constexpr auto squeue_fields = std::to_array<Field<Entry>>({
    {'i', "jobarrayid", "JOBID", id_of},
    {'A', "jobid", "JOBID", [](Row row) { return std::to_string(raw_id_of(row)); }},
    {'F', "arrayjobid", "ARRAY_JOB_ID", [](Row row) { return std::to_string(row.id()); }},
    {'K', "arraytaskid", "ARRAY_TASK_ID", tasks_of},
    {'j', "name", "NAME", [](Row row) { return row.job.name; }},
    {'u', "username", "USER", [](Row row) { return row.job.user; }},
    {'P', "partition", "PARTITION", [](Row row) { return row.job.queue; }},
    {'a', "account", "ACCOUNT", [](Row row) { return row.job.account.value_or("(null)"); }},
    {'q', "qos", "QOS", [](Row /*row*/) { return Text{"normal"}; }},
    {'t', "statecompact", "ST", [](Row row) { return Text{state_of(row).brief}; }},
    {'T', "state", "STATE", [](Row row) { return Text{state_of(row).full}; }},
    {'r', "reason", "REASON", reason_of},
    {'R', "reasonlist", "NODELIST(REASON)", nodes_or_reason},
    {'N', "nodelist", "NODELIST", nodes_of},
    {'B', "batchhost", "EXEC_HOST",
     [](Row row) { return row.job.nodes.empty() ? "n/a" : row.job.nodes.front(); }},
    {'D', "numnodes", "NODES", [](Row row) { return std::to_string(row.job.request.node_count); }},
    {'C', "numcpus", "CPUS", [](Row row) { return std::to_string(cpus_of(row)); }},
    {'c', "mincpus", "MIN_CPUS", [](Row row) { return std::to_string(row.job.request.cpus); }},
    {'m', "minmemory", "MIN_MEMORY", [](Row row) { return memory_text(row.job.request.memory); }},
    {'b', "tres-per-node", "TRES_PER_NODE", [](Row row) {
         return row.job.request.gpus > 0 ? fmt::format("gres:gpu:{}", row.job.request.gpus) : "N/A";
     }},
    {'M', "timeused", "TIME", [](Row row) { return brief_time(row.run_time()); }},
    {'l', "timelimit", "TIME_LIMIT",
     [](Row row) { return row.job.limits.time ? brief_time(*row.job.limits.time) : "UNLIMITED"; }},
    {'L', "timeleft", "TIME_LEFT", [](Row row) {
         const auto& limit = row.job.limits.time;
         return limit ? brief_time(std::max(*limit - row.run_time(), Duration{})) : "UNLIMITED";
     }},
    {'V', "submittime", "SUBMIT_TIME", [](Row row) { return timestamp_text(row.job.submitted_at, ""); }},
    {'S', "starttime", "START_TIME", [](Row row) { return timestamp_text(row.job.started_at, "N/A"); }},
    {'e', "endtime", "END_TIME", end_time},
    {'Q', "prioritylong", "PRIORITY", [](Row row) { return std::to_string(row.job.rules.priority); }},
    {'p', "priority", "PRIORITY", [](Row row) { return std::to_string(row.job.rules.priority); }},
    {'E', "dependency", "DEPENDENCY", dependencies_of},
    {'k', "comment", "COMMENT", [](Row row) { return row.tag("comment").value_or("(null)"); }},
    {'o', "command", "COMMAND", [](Row row) { return join(row.job.command, " "); }},
    {'Z', "workdir", "WORK_DIR", [](Row row) { return row.job.cwd; }},
    {'Y', "schednodes", "SCHEDNODES", [](Row /*row*/) { return Text{"(null)"}; }},
    {'f', "feature", "FEATURES", [](Row /*row*/) { return Text{"(null)"}; }},
    {'y', "nice", "NICE", [](Row row) { return std::to_string(-row.job.rules.priority); }},
    {'v', "reservation", "RESERVATION", [](Row /*row*/) { return Text{"(null)"}; }},
    {0, "stdout", "STDOUT", [](Row row) { return row.job.output.value_or(""); }},
    {0, "stderr", "STDERR", [](Row row) { return row.job.error.value_or(""); }},
    {0, "exit_code", "EXIT_CODE",
     [](Row row) { return std::to_string(row.job.exit_code.value_or(0)); }},
});
// clang-format on

std::vector<Column> chosen_columns(const Options& options) {
    if (const GivenOption* given = options.last_of({"format", "Format"}))
        return given->name == "format" ? columns_by_letter(given->value())
                                       : columns_by_name(given->value());
    if (options.has("long"))
        return columns_by_letter("%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R");
    if (options.has("start"))
        return columns_by_letter("%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R");
    return columns_by_letter(
        variable("SQUEUE_FORMAT").value_or("%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"));
}

int squeue(const Arguments& arguments) {
    Options options{
        {.used = "A,account= r,array o,format= O,Format= j,jobs? l,long me n,name= h,noheader "
                 "w,nodelist= p,partition= start t,states= u,user= users>user=",
         .ignored = "a,all M,clusters= federation hide local noconvert only-job-state P,priority "
                    "q,qos= S,sort= v,verbose",
         .refused = "i,iterate= json s,steps? yaml"}};
    auto ids = read_command_line(options, arguments.operands);
    if (!ids) return exit_done;
    if (const std::string list = options.value("jobs").value_or(""); !list.empty())
        ids->push_back(list);
    const Format<Entry> format{chosen_columns(options), squeue_fields};
    const Filter filter{options};
    TargetInstance target{arguments};
    Selector select = select_ids(target.client(), *ids);
    if (select.ids.empty() && ids->size() == 1 && ids_in(ids->front()).size() == 1)
        throw ForeignError{"slurm_load_jobs error: Invalid job id specified"};
    const WallTime oldest = std::chrono::floor<WallTime::duration>(wall_time() - least_job_age);
    if (filter.has_states()) {
        select.active_since = oldest;
    } else {
        select.ended = false;
    }
    filter.narrow(select);

    std::string text;
    if (options.has("clusters")) text += "CLUSTER: rmgr\n";
    if (options.has("long") && !options.has("noheader"))
        text += local_time(wall_time(), "%a %b %d %T %Y\n");
    if (!options.has("noheader")) text += format.heading();
    if (ids->empty() || !select.ids.empty()) {
        for_each_entry(target.client(), select,
                       options.has("array") ? Tasks::each : Tasks::waiting_together,
                       [&](const Entry& entry) {
                           if (filter.passes(entry)) text += format.line(entry);
                       });
    }
    cli::print(text);
    return exit_done;
}

}  // namespace
}  // namespace rmgr::compat::slurm

rmgr::cli::Command rmgr::compat::squeue_command() {
    return foreign_command(
        "[-j ID,...]",
        "Lists unfinished jobs as Slurm would, with its filters and its -o and -O formats. With -t "
        "it also lists jobs that ended in the last five minutes.",
        {"rmgr squeue --me -h -o '%i %T'", "Print the id and state of each of your jobs"},
        slurm::squeue);
}
