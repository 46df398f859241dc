// Sorts each input into the phase of the step that handles it, and hands it to its component.
#include <utility>
#include <variant>

#include "core/base/overloaded.hpp"
#include "core/control/control_plane.hpp"
#include "core/control/nodes/validation.hpp"
#include "core/control/requests.hpp"

namespace rmgr::control {

void ControlPlane::receive(Input input) {
    Components& parts = *parts_;
    std::visit(Overloaded{
                   [&](ClientRequest& request) { receive_request(std::move(request)); },
                   [&](WaitCancelled& wait) { reads_.emplace_back(std::move(wait)); },
                   [&](ClientGone& gone) { gone_.push_back(gone.client); },
                   [&](RunClientExited& exit) { parts.attachments.client_exited(exit.job); },
                   [&](RouteClosed& closed) { parts.router.route_closed(closed.route); },
                   [&](JoinRequest& request) {
                       writes_.emplace_back(std::move(request));
                       parts.state.request_batch();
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
                       parts.membership.go_offline(local_node);
                       parts.state.request_batch();
                   },
                   [&](ChildrenStopped& stopped) {
                       parts.nodes.edit(local_node).stopped = stopped.processes;
                       queue(std::move(stopped));
                   },
                   [&](Shutdown& shutdown) { parts.state.set_stop(shutdown.stop); },
                   [&](CommitWanted& /*wanted*/) { parts.state.request_batch(); },
               },
               input);
}

void ControlPlane::receive_request(ClientRequest request) {
    if (message::changes_state(request.request)) {
        writes_.emplace_back(std::move(request));
        parts_->state.request_batch();
    } else if (message::is_relayed(request.request)) {
        answer(std::move(request));
    } else {
        reads_.emplace_back(std::move(request));
    }
}

void ControlPlane::queue(Report report) {
    reports_.push_back(std::move(report));
    parts_->state.request_batch();
}

void ControlPlane::receive_report(FromWorker from) {
    Components& parts = *parts_;
    const NodeId node = from.node;
    if (!parts.nodes.contains(node)) return;
    const WallTime now = parts.state.now().wall;
    // Each returns true if the report also belongs in a batch.
    const Overloaded receiver{
        [&](ResultReport& report) {
            if (node != local_node) normalise(report, parts.nodes.at(node).clock_ahead, now);
            // Otherwise the log would seem to have been changed after the job's end.
            if (parts.logs.has_relayed(report.key)) report.result.ended_at = now;
            parts.prefetch_watch.note_progress(node);
            return true;
        },
        [&](ReturnReport& /*report*/) {
            parts.prefetch_watch.note_progress(node);
            return true;
        },
        [&](WorkerHello& hello) {
            if (node == local_node) parts.membership.preview_local_hello(hello);
            return true;
        },
        [](GpusFound& /*report*/) { return true; },
        [](AvailabilityReport& presence) {
            shorten(presence.absence);
            return true;
        },
        [&](Ping& ping) {
            parts.membership.ping(node, ping);
            return false;
        },
        [&](GpuReadings& readings) {
            parts.gpus.handle(node, std::move(readings));
            return false;
        },
        [&](StoppedExecutors& report) {
            for (StoppedProcess& process : report.executors) process.role = "executor";
            parts.nodes.edit(node).stopped_executors = std::move(report.executors);
            return false;
        },
        [&](ProgressReport& report) {
            if (runs_command_of(cluster(), node, report.key))
                parts.waiters.answer_inspection(report.key, report.progress);
            return false;
        },
        [&](StreamData& data) {
            is_log(data.channel) ? parts.logs.relay_from_worker(node, std::move(data))
                                 : parts.attachments.relay_from_worker(node, std::move(data));
            return false;
        },
        [&](StreamAck& ack) {
            parts.attachments.relay_from_worker(node, ack);
            return false;
        },
        [&](HaltReport& news) {
            parts.attachments.relay_from_worker(node, news);
            return false;
        },
    };
    try {
        if (std::visit(receiver, from.report)) queue(std::move(from));
    } catch (const std::exception& exception) {
        parts.state.log("a report of a worker was ignored: " + internal_error(exception).line());
    }
}

void ControlPlane::apply(const Report& report) {
    Components& parts = *parts_;
    if (const auto* gone = std::get_if<WorkerGone>(&report))
        parts.membership.connection_lost(gone->node, gone->cause);
    if (std::holds_alternative<ChildrenStopped>(report)) parts.nodes.describe_absence(local_node);
    const auto* from = std::get_if<FromWorker>(&report);
    if (from == nullptr || !parts.nodes.contains(from->node)) return;
    const NodeId node = from->node;
    std::visit(
        Overloaded{
            [&](const ResultReport& result) { parts.results.handle(node, result); },
            [&](const ReturnReport& returned) { parts.results.handle(node, returned); },
            [&](const WorkerHello& hello) { apply_hello(node, hello); },
            [&](const GpusFound& found) { parts.membership.update_gpus(node, found.machine); },
            [&](const AvailabilityReport& presence) { parts.desktops.handle(node, presence); },
            [](const auto& /*never_queued*/) {},
        },
        from->report);
}

void ControlPlane::apply_hello(NodeId node, const WorkerHello& hello) {
    Components& parts = *parts_;
    parts.membership.hello(node, hello);
    if (parts.nodes.at(node).settings().offer.any()) parts.desktops.send_rules(node);
    node == local_node ? parts.backup.hold_jobs() : parts.pilots.node_came_online(node);
    parts.state.after_commit([&parts] { parts.attachments.rewind_all(); });
}

// The request is copied, because it is handled again if its batch is rolled back.
void ControlPlane::apply(const Write& write) {
    if (const auto* request = std::get_if<ClientRequest>(&write)) {
        handle_request(*parts_, request->caller, request->request);
        return;
    }
    if (const auto& failure = parts_->state.storage_failure()) throw Error{*failure};
    const auto& [connection, join] = std::get<JoinRequest>(write);
    parts_->membership.join(connection, join);
}

void ControlPlane::refuse(const Write& write, const Error& error) {
    if (const auto* request = std::get_if<ClientRequest>(&write)) {
        parts_->state.refuse(request->caller, error);
    } else {
        parts_->state.act(RefuseJoin{std::get<JoinRequest>(write).connection, error});
    }
}

void ControlPlane::answer(ClientRequest request) {
    State& state = parts_->state;
    try {
        handle_request(*parts_, request.caller, std::move(request.request));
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
            parts_->waiters.cancel_wait(std::get<WaitCancelled>(read).caller);
            continue;
        }
        // A report of the resources should show what the GPUs are doing now.
        const bool needs_gpus = std::holds_alternative<message::Resources>(request->request);
        if (needs_gpus) parts_->gpus.refresh();
        needs_gpus && parts_->gpus.awaits_first_readings()
            ? awaiting_gpus_.push_back(std::move(*request))
            : answer(std::move(*request));
    }
    if (parts_->gpus.awaits_first_readings()) return;
    for (ClientRequest& request : std::exchange(awaiting_gpus_, {})) answer(std::move(request));
}

// This comes last, so that no handler keeps something for a client that has already gone.
void ControlPlane::forget_clients() {
    for (const ClientId client : std::exchange(gone_, {})) {
        parts_->router.client_gone(client);
        parts_->waiters.client_gone(client);
        parts_->attachments.client_gone(client);
        parts_->uploads.client_gone(client);
    }
}

}  // namespace rmgr::control
