// Sorts each input into the phase of the step that handles it, and hands it to its component.
#include <utility>
#include <variant>

#include "core/base/overloaded.hpp"
#include "core/control/control_plane.hpp"
#include "core/control/nodes/validation.hpp"
#include "core/control/requests.hpp"

namespace rmgr::control {

void ControlPlane::receive(Input input) {
    Components& components = *components_;
    std::visit(Overloaded{
                   [&](ClientRequest& request) { receive_request(std::move(request)); },
                   [&](WaitCancelled& wait) { reads_.emplace_back(std::move(wait)); },
                   [&](ClientGone& gone) { gone_.push_back(gone.client); },
                   [&](RunClientExited& exit) { components.attachments.client_exited(exit.job); },
                   [&](RouteClosed& closed) { components.router.route_closed(closed.route); },
                   [&](JoinRequest& request) {
                       writes_.emplace_back(std::move(request));
                       components.state.request_batch();
                   },
                   [&](FromWorker& from) { receive_report(std::move(from)); },
                   [&](WorkerGone& gone) {
                       if (gone.node != local_node) {
                           queue(std::move(gone));
                           return;
                       }
                       // The next local worker reports again whatever this one did.
                       std::erase_if(reports_, [](const Report& report) {
                           const auto* from = std::get_if<FromWorker>(&report);
                           return from != nullptr && from->node == local_node;
                       });
                       components.membership.go_offline(local_node);
                       components.state.request_batch();
                   },
                   [&](ChildrenStopped& stopped) {
                       components.nodes.edit(local_node).stopped = stopped.processes;
                       queue(std::move(stopped));
                   },
                   [&](Shutdown& shutdown) { components.state.set_stop(shutdown.stop); },
                   [&](CommitWanted& /*wanted*/) { components.state.request_batch(); },
               },
               input);
}

void ControlPlane::receive_request(ClientRequest request) {
    if (message::changes_state(request.request)) {
        writes_.emplace_back(std::move(request));
        components_->state.request_batch();
    } else if (message::is_relayed(request.request)) {
        answer(std::move(request));
    } else {
        reads_.emplace_back(std::move(request));
    }
}

void ControlPlane::queue(Report report) {
    reports_.push_back(std::move(report));
    components_->state.request_batch();
}

void ControlPlane::receive_report(FromWorker from) {
    Components& components = *components_;
    const NodeId node = from.node;
    if (!components.nodes.contains(node)) return;
    const WallTime now = components.state.now().wall;
    // Each returns true if the report also belongs in a batch.
    const Overloaded receiver{
        [&](ResultReport& report) {
            if (node != local_node) normalise(report, components.nodes.at(node).clock_ahead, now);
            // Otherwise the log would seem to have been changed after the job's end.
            if (components.logs.has_relayed(report.key)) report.result.ended_at = now;
            components.prefetch_watch.note_progress(node);
            return true;
        },
        [&](ReturnReport& /*report*/) {
            components.prefetch_watch.note_progress(node);
            return true;
        },
        [&](WorkerHello& hello) {
            if (node == local_node) components.membership.preview_local_hello(hello);
            return true;
        },
        [](GpusFound& /*report*/) { return true; },
        [](AvailabilityReport& presence) {
            shorten(presence.absence);
            return true;
        },
        [&](Ping& ping) {
            components.membership.ping(node, ping);
            return false;
        },
        [&](GpuReadings& readings) {
            components.gpus.handle(node, std::move(readings));
            return false;
        },
        [&](StoppedExecutors& report) {
            for (StoppedProcess& process : report.executors) process.role = "executor";
            components.nodes.edit(node).stopped_executors = std::move(report.executors);
            return false;
        },
        [&](ProgressReport& report) {
            if (runs_command_of(cluster(), node, report.key))
                components.waiters.answer_inspection(report.key, report.progress);
            return false;
        },
        [&](StreamData& data) {
            is_log(data.channel) ? components.logs.relay_from_worker(node, std::move(data))
                                 : components.attachments.relay_from_worker(node, std::move(data));
            return false;
        },
        [&](StreamAck& ack) {
            components.attachments.relay_from_worker(node, ack);
            return false;
        },
        [&](HaltReport& news) {
            components.attachments.relay_from_worker(node, news);
            return false;
        },
    };
    try {
        if (std::visit(receiver, from.report)) queue(std::move(from));
    } catch (const std::exception& exception) {
        components.state.log("a report of a worker was ignored: " +
                             internal_error(exception).line());
    }
}

void ControlPlane::apply(const Report& report) {
    Components& components = *components_;
    if (const auto* gone = std::get_if<WorkerGone>(&report))
        components.membership.connection_lost(gone->node, gone->cause);
    if (std::holds_alternative<ChildrenStopped>(report))
        components.nodes.describe_absence(local_node);
    const auto* from = std::get_if<FromWorker>(&report);
    if (from == nullptr || !components.nodes.contains(from->node)) return;
    const NodeId node = from->node;
    std::visit(
        Overloaded{
            [&](const ResultReport& result) { components.results.handle(node, result); },
            [&](const ReturnReport& returned) { components.results.handle(node, returned); },
            [&](const WorkerHello& hello) { apply_hello(node, hello); },
            [&](const GpusFound& found) { components.membership.update_gpus(node, found.machine); },
            [&](const AvailabilityReport& presence) { components.desktops.handle(node, presence); },
            [](const auto& /*never_queued*/) {},
        },
        from->report);
}

void ControlPlane::apply_hello(NodeId node, const WorkerHello& hello) {
    Components& components = *components_;
    components.membership.hello(node, hello);
    if (components.nodes.at(node).settings().offer.any()) components.desktops.send_rules(node);
    node == local_node ? components.backup.hold_jobs() : components.pilots.node_came_online(node);
    components.state.after_commit([&components] { components.attachments.rewind_all(); });
}

// The request is copied, because it is handled again if its batch is rolled back.
void ControlPlane::apply(const Write& write) {
    if (const auto* request = std::get_if<ClientRequest>(&write)) {
        handle_request(*components_, request->caller, request->request);
        return;
    }
    if (const auto& failure = components_->state.storage_failure()) throw Error{*failure};
    const auto& [connection, join] = std::get<JoinRequest>(write);
    components_->membership.join(connection, join);
}

void ControlPlane::refuse(const Write& write, const Error& error) {
    if (const auto* request = std::get_if<ClientRequest>(&write)) {
        components_->state.refuse(request->caller, error);
    } else {
        components_->state.act(RefuseJoin{std::get<JoinRequest>(write).connection, error});
    }
}

void ControlPlane::answer(ClientRequest request) {
    State& state = components_->state;
    try {
        handle_request(*components_, request.caller, std::move(request.request));
    } catch (const Error& error) {
        state.refuse(request.caller, error);
    } catch (const std::exception& exception) {
        state.log(internal_error(exception).line());
        state.refuse(request.caller, internal_error(exception));
    }
}

void ControlPlane::answer_reads() {
    for (Read& read : std::exchange(reads_, {})) {
        auto* request = std::get_if<ClientRequest>(&read);
        if (request == nullptr) {
            components_->waiters.cancel_wait(std::get<WaitCancelled>(read).caller);
            continue;
        }
        // A report of the resources should show what the GPUs are doing now.
        const bool needs_gpus = std::holds_alternative<message::Resources>(request->request);
        if (needs_gpus) components_->gpus.refresh();
        needs_gpus && components_->gpus.awaits_first_readings()
            ? awaiting_gpus_.push_back(std::move(*request))
            : answer(std::move(*request));
    }
    if (components_->gpus.awaits_first_readings()) return;
    for (ClientRequest& request : std::exchange(awaiting_gpus_, {})) answer(std::move(request));
}

// This comes last, so that no handler keeps something for a client that has already gone.
void ControlPlane::forget_clients() {
    for (const ClientId client : std::exchange(gone_, {})) {
        components_->router.client_gone(client);
        components_->waiters.client_gone(client);
        components_->attachments.client_gone(client);
        components_->uploads.client_gone(client);
    }
}

}  // namespace rmgr::control
