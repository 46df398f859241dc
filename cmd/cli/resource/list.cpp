#include "cmd/cli/resource/list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/jobs/request_text.hpp"
#include "cmd/cli/output/table.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

using message::Holder;
using message::NodeReport;
using Tasks = std::vector<const Holder*>;  // of one job

constexpr std::size_t most_holders_named = 5;

std::map<JobId, Tasks> by_job(const std::vector<Holder>& holders, const HolderTest& holds) {
    std::map<JobId, Tasks> jobs;
    for (const Holder& holder : holders) {
        if (holds(holder)) jobs[holder.job].push_back(&holder);
    }
    return jobs;
}

std::string name_for(const Tasks& tasks) {
    const Holder& first = *tasks.front();
    return tasks.size() == 1 ? id_text(first.job, first.task)
                             : fmt::format("{} ({} tasks)", first.job, tasks.size());
}

std::string time_held(const Tasks& tasks) {
    std::optional<WallTime> since;
    for (const Holder* task : tasks) {
        if (task->started_at && (!since || task->started_at < since)) since = task->started_at;
    }
    return since ? format_duration(wall_time() - *since) : "-";
}

// For a GPU, users also want to know who holds it and for how long.
std::string gpu_holders_text(const NodeReport& node, const std::string& gpu_id) {
    std::vector<std::string> names;
    for (const auto& [id, tasks] : by_job(node.holders, holds_gpu(gpu_id)))
        names.push_back(fmt::format("{} of {} for {}", name_for(tasks),
                                    printable(tasks.front()->user), time_held(tasks)));
    return some_of(names, most_holders_named);
}

std::string with_reason(const std::string& text, const Drain& drain) {
    return drain.reason.empty() ? text : fmt::format("{} ({})", text, printable(drain.reason));
}

std::string cpu_note(const NodeReport& node) {
    std::vector<std::string> parts;
    if (!node.online || node.detail)
        parts.push_back(node.detail ? "it " + printable(*node.detail) : "its worker is down");
    if (node.only_user) parts.push_back("only for " + printable(*node.only_user));
    if (node.drain && (node.drain->whole || !node.drain->cpus.empty())) {
        const std::string which = node.drain->whole ? "" : " " + node.drain->cpus.text();
        parts.push_back(with_reason("drained" + which, *node.drain));
    }
    if (!node.pinned.empty()) parts.push_back("pinned " + node.pinned.text());
    return join(parts, "; ");
}

void add_counted(Table& table, const std::string& owner,
                 const std::vector<message::CountedReport>& all,
                 const std::vector<Holder>& holders) {
    for (const message::CountedReport& counted : all) {
        table.add({{owner},
                   {printable(counted.name)},
                   {std::to_string(counted.total)},
                   {std::to_string(counted.free)},
                   {holders_text(holders, holds_count(counted.name))}});
    }
}

void add_node(Table& table, const NodeReport& node) {
    const std::string name = printable(node.name);
    const auto runs = [](const Holder& holder) { return holder.state == JobState::running; };
    const auto has_memory = [](const Holder& holder) { return holder.grant.memory.has_value(); };
    table.add({{name},
               {"cpus"},
               {std::to_string(node.cpus)},
               {std::to_string(node.cpus_free)},
               {holders_text(node.holders, runs)},
               {cpu_note(node),
                node.drain || node.detail || !node.online ? Colour::yellow : Colour::plain}});
    table.add({{name},
               {"memory"},
               {format_size(node.memory)},
               {format_size(node.memory_free)},
               {holders_text(node.holders, has_memory)}});
    for (const message::GpuReport& gpu : node.gpus) {
        const bool has_problem = gpu.drained || gpu.idle || gpu.problem ||
                                 (gpu.reading && !gpu.reading->outsiders.empty());
        // A GPU that was declared without its memory size cannot be shared.
        const bool sized = gpu.memory > 0;
        table.add({{name},
                   {fmt::format("gpu {}", gpu.index)},
                   {sized ? format_size(gpu.memory) : "1"},
                   {sized ? format_size(gpu.memory_free) : std::to_string(gpu.free ? 1 : 0)},
                   {gpu_holders_text(node, gpu.id)},
                   {gpu_text(gpu, node), has_problem ? Colour::yellow : Colour::plain}});
    }
    add_counted(table, name, node.counted, node.holders);
}

std::vector<Cell> holder_row(const NodeReport& node, const Tasks& tasks) {
    std::int64_t cpus = 0;
    Bytes memory = 0;
    RangeSet pinned;
    RangeSet gpu_indexes;
    Counts use;
    for (const Holder* task : tasks) {
        const Grant& grant = task->grant;
        if (task->state == JobState::running) {
            cpus += grant.cpus;
            pinned.add(grant.pinned.value_or(RangeSet{}));
        }
        memory += grant.memory.value_or(0);
        add_counts(use, grant.use, 1);
        for (const message::GpuReport& gpu : node.gpus) {
            if (holds_gpu(gpu.id)(*task)) gpu_indexes.add(gpu.index);
        }
    }
    std::vector<std::string> more;
    if (cpus == 0) more.emplace_back("paused");
    if (!pinned.empty()) more.push_back("pinned " + pinned.text());
    if (!gpu_indexes.empty()) more.push_back("gpu " + gpu_indexes.text());
    if (!use.empty()) more.push_back(use_text(use));
    return {{name_for(tasks)},
            {printable(tasks.front()->user)},
            {printable(tasks.front()->name)},
            {printable(node.name)},
            {time_held(tasks)},
            {std::to_string(cpus)},
            {memory > 0 ? format_size(memory) : "-"},
            {join(more, ", ")}};
}

std::string reservation_table(const message::PoolReport& pool, const Screen& screen) {
    Table table{{{"RESERVATION", Column::Kind::number},
                 {"NODE"},
                 {"FROM"},
                 {"UNTIL"},
                 {"OF"},
                 {"FOR"},
                 {"REASON"}},
                screen};
    for (const message::ReservationReport& one : pool.reservations) {
        std::vector<std::string> parts;
        if (one.cpus > 0) parts.push_back(counted(one.cpus, "CPU"));
        if (one.memory > 0) parts.push_back(format_size(one.memory));
        if (!one.gpus.empty()) parts.push_back(counted(std::ssize(one.gpus), "GPU"));
        table.add({{std::to_string(one.id)},
                   {printable(one.node)},
                   {local_time(one.begin)},
                   {local_time(one.end)},
                   {one.whole ? "all of it" : join(parts, ", ")},
                   {one.users.empty() ? "maintenance" : printable(join(one.users, ", "))},
                   {printable(one.reason)}});
    }
    return pool.reservations.empty() ? "" : '\n' + table.render();
}

}  // namespace

std::string drain_text(const Drain& drain) {
    std::vector<std::string> parts;
    if (drain.whole) parts.emplace_back("the whole node");
    if (!drain.cpus.empty()) parts.push_back("CPUs " + drain.cpus.text());
    for (const std::string& gpu : drain.gpus) parts.push_back("GPU " + printable(gpu));
    return with_reason(join(parts, ", "), drain);
}

std::string gpu_text(const message::GpuReport& gpu, const NodeReport& node) {
    std::vector<std::string> parts{printable(gpu.model.empty() ? gpu.id : gpu.model)};
    if (gpu.drained) parts.push_back(with_reason("drained", node.drain.value_or(Drain{})));
    if (gpu.idle) parts.push_back("booked but idle for " + format_duration(*gpu.idle));
    if (gpu.problem) parts.push_back("not used for jobs: " + printable(*gpu.problem));
    if (const auto& reading = gpu.reading) {
        if (reading->utilization) parts.push_back(fmt::format("{}% busy", *reading->utilization));
        parts.push_back(format_size(reading->memory_used) + " in use");
        if (!reading->outsiders.empty()) {
            parts.push_back("used outside the queue by " +
                            printable(some_of(reading->outsiders, most_holders_named)));
        }
    }
    return join(parts, ", ");
}

std::string holders_text(const std::vector<Holder>& holders, const HolderTest& holds) {
    std::vector<std::string> names;
    for (const auto& [id, tasks] : by_job(holders, holds)) names.push_back(name_for(tasks));
    return some_of(names, most_holders_named);
}

HolderTest holds_gpu(const std::string& id) {
    return [id](const Holder& holder) { return std::ranges::count(holder.grant.gpus, id) > 0; };
}

HolderTest holds_count(const std::string& name) {
    return [name](const Holder& holder) { return holder.grant.use.contains(name); };
}

std::vector<Holder> all_holders(const message::PoolReport& pool) {
    std::vector<Holder> all;
    for (const NodeReport& node : pool.nodes) {
        all.insert(all.end(), node.holders.begin(), node.holders.end());
    }
    return all;
}

std::string resource_list(const message::PoolReport& pool, const Screen& screen) {
    using enum Column::Kind;
    // Notes are not cut, because a problem may come last in them.
    Table resources{
        {{"NODE"}, {"RESOURCE"}, {"TOTAL", number}, {"FREE", number}, {"HELD BY"}, {"NOTE"}},
        screen};
    Table holders{{{"ID", number},
                   {"USER"},
                   {"NAME", prose},
                   {"NODE"},
                   {"TIME", number},
                   {"CPUS", number},
                   {"MEM", number},
                   {"NOTE"}},
                  screen};
    for (const NodeReport& node : pool.nodes) {
        add_node(resources, node);
        for (const auto& [id, tasks] : by_job(node.holders, [](const Holder&) { return true; })) {
            holders.add(holder_row(node, tasks));
        }
    }
    add_counted(resources, "(pool)", pool.counted, all_holders(pool));
    return resources.render() + (holders.empty() ? "" : '\n' + holders.render()) +
           reservation_table(pool, screen);
}

}  // namespace rmgr::cli
