// Requests that only read.
#include <unistd.h>

#include "cmd/broker/broker.hpp"
#include "cmd/broker/nodes/drains.hpp"
#include "cmd/broker/reports/resources.hpp"
#include "cmd/broker/reports/stall.hpp"
#include "cmd/client/given_hardware.hpp"
#include "core/base/version.hpp"
#include "exec/cgroup/login_session.hpp"

namespace rmgr {

void Broker::list(const Caller& caller, const message::List& request) {
    Listing::Reply reply = listing_.list(*caller.person, request);
    reply.page.payload = std::move(reply.payload);
    clients_.send(caller, std::move(reply.page));
}

void Broker::resources(const Caller& caller, const message::Resources& request) {
    gpus_.with_fresh_readings([this, caller, request] {
        const auto answer = [&] {
            clients_.send(caller, report_resources(books_, roster_, gpus_, request));
        };
        run_or_refuse({caller, answer}, false);
    });
}

message::Explained Broker::why(const Person& asker, JobId id) {
    if (books_.cluster().find(id) == nullptr) return {{id, books_.job_queries().state_of(id)}};
    Explanation answer = Explainer{books_.engine()}.explain(id);
    for (Remedy& remedy : answer.remedies) {
        using enum Remedy::Kind;
        const auto needs = [&](Remedy::Kind kind, Act act) {
            return remedy.kind == kind && !permissions_.may(asker, act);
        };
        if (needs(raise_priority, Act::raise_priority) || needs(undrain, Act::drain) ||
            (needs(release_or_resume, Act::restrain) && books_.store().is_restrained(id))) {
            remedy.effect += " (only an admin may do this)";
        }
    }
    const Job& job = books_.cluster().jobs().at(id);
    if (auto stall = stall_of(id, books_, roster_)) {
        // Only the waits for a stopped process have remedies.
        answer.cause = stall->remedies.empty() ? Cause::resources : Cause::unavailable;
        answer.detail = std::move(stall->text);
        answer.place.reset();
        answer.blockers.clear();
        answer.estimated_start.reset();
        answer.remedies = std::move(stall->remedies);
        return {std::move(answer)};
    }
    if (!books_.cluster().next_task(job)) return {std::move(answer)};
    if (permissions_.may(asker, Act::read_private, job.subqueue().owner.user))
        answer.sites = pilots_.prospects(*job.queued_shape(), Pilots::Quote::all);
    if (const auto site = pilots_.why_waiting(*job.queued_shape())) {
        answer.cause = site->cause;
        answer.detail = site->text;
        std::erase_if(answer.remedies, [](const Remedy& remedy) { return !remedy.starts_now; });
    }
    return {std::move(answer)};
}

message::InstanceStatus Broker::status() {
    const Instance& instance = options_.instance;
    const Machine& machine = roster_.at(local_node).machine;
    const TaskCounts& jobs = books_.cluster().job_counts();
    message::InstanceStatus status{.mode = instance.shared ? "system" : "personal",
                                   .version = std::string{version()},
                                   .broker_pid = ::getpid(),
                                   .started_at = started_at_,
                                   .database = instance.database(),
                                   .socket = instance.socket,
                                   .config = instance.config,
                                   .confinement = machine.confinement,
                                   .not_enforced = machine.not_enforced,
                                   .held = jobs.held,
                                   .pending = jobs.pending,
                                   .running = jobs.running,
                                   .paused = jobs.paused};
    if (const Inheritance* system = options_.system) {
        status.service_user = system->options.user;
        status.allow = system->options.allow;
        status.launcher_pid = system->launcher_pid;
        for (const Gpu& gpu : machine.topology.gpus) {
            if (!gpu.devices.empty()) continue;
            status.not_enforced.push_back({"devices", "any job can open the GPU " + gpu.id,
                                           "name its devices under [[resources.gpus]]"});
        }
    }
    std::ranges::move(hardware_restrictions(), std::back_inserter(status.not_enforced));
    if (const auto problem = gpus_.problem(local_node)) {
        status.not_enforced.push_back({"gpu",
                                       "GPUs that cannot be read are not given out: " + *problem,
                                       "see what 'nvidia-smi' says"});
    }
    std::erase_if(status.not_enforced, [](const Limitation& shortfall) {
        return shortfall.topic == "logout" && !logout_limitation();
    });
    status.stopped = stopped_processes(roster_);
    if (const auto problem = books_.shortage()) status.storage_problem = problem->line();
    for (const auto& [id, node] : books_.cluster().pool().nodes()) {
        status.workers.push_back({.name = node.spec.name,
                                  .pid = roster_.at(id).pid,
                                  .cpus = node.spec.capacity.cpus,
                                  .cpus_booked = node.load.amounts.cpus,
                                  .memory = node.spec.capacity.memory,
                                  .memory_booked = node.load.amounts.memory,
                                  .drain = drain_of(node),
                                  .state = roster_.state_of(id),
                                  .detail = node.absence,
                                  .remote = id != local_node,
                                  .version = roster_.at(id).facts.introduction.version});
    }
    status.listen = remote_.address();
    status.policy = name_of(options_.config.policies.scheduler.policy);
    status.brokers = books_.store().pilots().borrowers(wall_time());
    return status;
}

message::PilotReport Broker::pilots_for(const Person& reader) {
    message::PilotReport report{pilots_.sites_for(reader.name()), books_.store().pilots().all()};
    for (Pilot& pilot : report.pilots) {
        // A site's own words may name the user's files.
        if (!permissions_.may(reader, Act::read_private, pilot.user)) pilot.detail.reset();
    }
    return report;
}

}  // namespace rmgr
