// Requests that only read.
#include <unistd.h>

#include <algorithm>

#include "cmd/broker/broker.hpp"
#include "core/version.hpp"

namespace rmgr {
namespace {

// Escaped and in base64 as well, this much and one more command still fit in a frame.
constexpr std::size_t command_bytes_a_page = 256 * kib;

}  // namespace

message::JobPage Broker::list(const message::List& request) {
    const std::int64_t limit = std::clamp<std::int64_t>(request.limit, 1, message::page_size);
    message::JobPage page;
    std::size_t bytes = 0;
    for (const JobId id : books_.catalogue().select(
             request.select, {request.from, limit + 1, request.newest_first})) {
        if (std::ssize(page.jobs) == limit || bytes > command_bytes_a_page) {
            page.next = id;
            break;
        }
        JobRecord& job = page.jobs.emplace_back(books_.catalogue().record(id));
        if (!has_ended(job.state)) job.detail = books_.engine().explain(id);
        for (const std::string& word : job.command) bytes += word.size() + 1;
        bytes += job.cwd.size();
    }
    return page;
}

message::InstanceStatus Broker::status() {
    const Instance& instance = options_.instance;
    const TaskCounts& jobs = books_.ledger().job_counts();
    message::InstanceStatus status{.mode = "personal",
                                   .version = std::string{version()},
                                   .broker_pid = ::getpid(),
                                   .started_at = started_at_,
                                   .database = instance.database(),
                                   .socket = instance.socket,
                                   .config = instance.config,
                                   .confinement = machine_.confinement,
                                   .not_enforced = machine_.not_enforced,
                                   .held = jobs.held,
                                   .pending = jobs.pending,
                                   .running = jobs.running,
                                   .paused = jobs.paused};
    if (const auto& problem = books_.problem()) status.storage_problem = problem->line();
    for (const auto& [id, node] : books_.ledger().pool().nodes()) {
        status.workers.push_back({.name = node.name,
                                  .pid = hello_ ? std::optional{hello_->pid} : std::nullopt,
                                  .cpus = node.capacity.cpus,
                                  .cpus_booked = node.booked.cpus,
                                  .memory = node.capacity.memory,
                                  .memory_booked = node.booked.memory});
    }
    return status;
}

}  // namespace rmgr
