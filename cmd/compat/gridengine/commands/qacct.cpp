// Implements `qacct`, which reports on jobs that have ended.
#include <fmt/core.h>

#include "cmd/api/options/option_values.hpp"
#include "cmd/cli/output/print.hpp"
#include "cmd/compat/common/foreign_command.hpp"
#include "cmd/compat/gridengine/commands/commands.hpp"
#include "cmd/compat/gridengine/job.hpp"
#include "cmd/compat/gridengine/query.hpp"
#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat::gridengine {
namespace {

double in_seconds(const std::optional<Duration>& duration) {
    return seconds_in(duration.value_or(Duration{}));
}

std::string failure_of(const JobRecord& job) {
    if (job.reason == Reason::timeout || job.reason == Reason::cpu_time ||
        job.reason == Reason::out_of_memory)
        return "37  : qmaster enforced h_rt, h_cpu, or h_vmem limit";
    if (job.reason == Reason::launch || job.reason == Reason::transfer)
        return "1   : assumedly before job";
    return job.exit_code ? "0" : "100 : assumedly after job";
}

void print_record(const Entry& entry) {
    const JobRecord& job = entry.job;
    std::string text = std::string(62, '=') + '\n';
    const auto add = [&](std::string_view name, std::string_view value) {
        text += fmt::format("{:13}{}\n", name, printable(value));
    };
    const auto add_time = [&](std::string_view name, const std::optional<WallTime>& time) {
        add(name, time ? local_time(*time, "%a %b %e %T %Y") : "-/-");
    };
    add("qname", job.queue);
    add("hostname", job.nodes.empty() ? "UNKNOWN" : job.nodes.front());
    add("owner", job.user);
    add("project", job.account.value_or("NONE"));
    add("jobname", job.name);
    add("jobnumber", std::to_string(entry.id()));
    add("taskid", job.task ? std::to_string(*job.task) : "undefined");
    add("account", job.account.value_or("sge"));
    add("priority", std::to_string(job.rules.priority));
    add_time("qsub_time", job.submitted_at);
    add_time("start_time", job.started_at);
    add_time("end_time", job.ended_at);
    add("granted_pe", entry.tag("pe").value_or("NONE"));
    add("slots", slots_of(entry));
    add("failed", failure_of(job));
    add("exit_status", std::to_string(job.signal ? 128 + *job.signal : job.exit_code.value_or(0)));
    add("ru_wallclock", fmt::format("{}s", seconds_of(entry.run_time())));
    add("ru_maxrss", fmt::format("{}KB", job.usage.peak_memory.value_or(0) / kib));
    add("cpu", fmt::format("{:.3f}s", in_seconds(job.usage.cpu)));
    add("maxvmem",
        fmt::format("{:.3f}MB", static_cast<double>(job.usage.peak_memory.value_or(0)) / mib));
    cli::print(text);
}

int qacct(const Arguments& arguments) {
    const Query query{arguments.operands, "d+ q+ t+ j? o?"};
    query.refuse_operands();
    TargetInstance target{arguments};
    const std::string name = join(query.items("j"), ",");
    const auto tasks =
        query.has("t") ? std::optional{parse_tasks(join(query.items("t"), ","))} : std::nullopt;
    Selector select{.ended = true};
    if (query.has("d"))
        select.active_since =
            wall_time() - std::chrono::days{parse_number(join(query.items("d"), ","), 0, 36'500)};
    const auto id = parse_integer(name);
    if (id && !find_job(target.client(), *id))
        throw Error{ErrorKind::not_found, fmt::format("job id {} not found", *id)};
    if (id) select.ids = {*id};
    if (!id && !name.empty()) select.name = name;
    double wall = 0;
    double cpu = 0;
    bool found = false;
    for_each_entry(target.client(), select, Tasks::each, [&](const Entry& entry) {
        const JobRecord& job = entry.job;
        if (!job.started_at || !query.admits("o", job.user) || !query.admits_queue(entry) ||
            (tasks && !tasks->position_of(job.task.value_or(0))))
            return;
        found = true;
        wall += in_seconds(entry.run_time());
        cpu += in_seconds(job.usage.cpu);
        if (query.has("j")) print_record(entry);
    });
    if (!found && !name.empty())
        throw Error{ErrorKind::not_found,
                    fmt::format("job {} {} not found", id ? "id" : "name", printable(name))};
    if (!query.has("j"))
        cli::print(fmt::format("Total System Usage\n{:>13}{:>14}\n{}\n{:13.0f}{:14.3f}\n",
                               "WALLCLOCK", "CPU", std::string(27, '='), wall, cpu));
    return exit_done;
}

}  // namespace
}  // namespace rmgr::compat::gridengine

rmgr::cli::Command rmgr::compat::qacct_command() {
    return foreign_command("[-j [JOB]] [OPTION...]",
                           "With -j, prints a record for each job or task that has run and ended. "
                           "Without -j, prints their total usage. -t, -o, -q and -d select jobs.",
                           {"rmgr qacct -j 12", "Show how job 12 ended"}, gridengine::qacct);
}
