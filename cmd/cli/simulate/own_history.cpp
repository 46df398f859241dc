#include "cmd/cli/simulate/own_history.hpp"

#include <algorithm>
#include <map>

#include "cmd/client/records.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::cli {
namespace {

void add_nodes(Workload& workload, const message::ResourceReport& report) {
    for (std::size_t index = 0; const message::NodeReport& node : report.pool.nodes) {
        NodeSpec spec{node.name,
                      {node.cpus, node.memory, most_cpus},
                      {},
                      std::make_shared<const Graph>(report.layouts.at(index++).topology)};
        for (const message::CountedReport& counted : node.counted)
            spec.counted[counted.name] = counted.total;
        workload.nodes.push_back(std::move(spec));
    }
    for (const message::CountedReport& counted : report.pool.counted)
        workload.counted[counted.name] = counted.total;
}

// In a replay everything succeeds, so a dependency only says what must have ended.
TraceJob job_of(const JobRecord& record) {
    JobSpec spec{.name = record.name,
                 .command = record.command,
                 .cwd = record.cwd,
                 .request = record.request,
                 .rules = record.rules,
                 .queue = record.queue,
                 .account = record.account};
    for (Dependency& dependency : spec.rules.dependencies) {
        if (dependency.condition != Condition::after_each)
            dependency.condition = Condition::after_any;
    }
    return {record.id.value_or(0), record.submitted_at.value_or(WallTime{}),
            scheduling_spec_of(spec, record.user, false)};
}

}  // namespace

Workload read_history(Client& client, std::optional<WallTime> since) {
    Workload workload;
    add_nodes(workload, client.call(message::Resources{.layouts = true}));
    std::map<JobId, RangeSet> numbers;
    for_each_record(client, {.select = {.ended = true}, .tasks = true}, {}, [&](JobRecord& record) {
        if (record.submitted_at < since) return;
        if (!record.usage.run_time) {
            ++workload.left_out;
            return;
        }
        if (workload.jobs.empty() || workload.jobs.back().id != record.id)
            workload.jobs.push_back(job_of(record));
        workload.jobs.back().run_times.push_back(*record.usage.run_time);
        if (record.task) numbers[workload.jobs.back().id].add(*record.task);
    });
    if (workload.jobs.empty()) {
        throw Error{ErrorKind::refused, "the history has no job that ran in that time",
                    "'rmgr history' lists the jobs that have ended"};
    }
    for (WallTime last; TraceJob & job : workload.jobs) {
        if (numbers.contains(job.id))
            job.spec.numbering = Numbering::parse(numbers.at(job.id).text());
        last = job.arrival = std::max(job.arrival, last);  // The clock may have been set back.
    }
    return workload;
}

}  // namespace rmgr::cli
