// Requests that only read.
#include <unistd.h>

#include "cmd/broker/broker.hpp"
#include "cmd/broker/resources.hpp"
#include "core/version.hpp"

namespace rmgr {

void Broker::list(Caller caller, const message::List& request) {
    const Listing::Reply reply = listing_.list(request);
    clients_.send(caller, reply.page, reply.payload);
}

void Broker::resources(Caller caller, const message::Resources& request) {
    gpus_.with_fresh_readings([this, caller, request] {
        const auto answer = [&] {
            clients_.send(caller, report_resources(books_, gpus_, request));
        };
        run_or_refuse({caller, answer}, false);
    });
}

message::Explained Broker::why(JobId id) {
    if (books_.ledger().find(id) == nullptr) return {{id, books_.catalogue().state_of(id)}};
    return {Outlook{books_.engine()}.explain(id)};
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
    if (const auto& problem = gpus_.problem()) {
        status.not_enforced.push_back({"gpu",
                                       "GPUs that cannot be read are not given out: " + *problem,
                                       "see what 'nvidia-smi' says"});
    }
    if (const auto problem = books_.shortage()) status.storage_problem = problem->line();
    for (const auto& [id, node] : books_.ledger().pool().nodes()) {
        status.workers.push_back({.name = node.spec.name,
                                  .pid = hello_ ? std::optional{hello_->pid} : std::nullopt,
                                  .cpus = node.spec.capacity.cpus,
                                  .cpus_booked = node.load.amounts.cpus,
                                  .memory = node.spec.capacity.memory,
                                  .memory_booked = node.load.amounts.memory,
                                  .drain = drain_of(node)});
    }
    return status;
}

}  // namespace rmgr
