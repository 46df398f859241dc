// The control plane: every decision of a broker, as one deterministic step.
//
// A step takes the time and the inputs that have arrived, and returns what must be sent. It never
// waits, and reaches the outside only through the Ports, so the simulation runs this same code.
//
//   1. Inputs that change nothing stored are handled at once: pings, readings and streams.
//   2. Workers' reports, and then the requests that change something, make one batch. It ends with
//      a scheduling pass and one commit. If the commit fails, all of the batch is undone.
//   3. The requests that only read are answered from the committed state.
#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/control/context/output.hpp"
#include "core/control/context/ports.hpp"

namespace rmgr::control {

struct Components;
struct BatchSummary;

class ControlPlane {
public:
    // Loads the state, and starts to listen for workers if the config asks for that.
    ControlPlane(Ports ports, InstanceInfo instance, Config config, Now now);
    ControlPlane(const ControlPlane&) = delete;
    ControlPlane& operator=(const ControlPlane&) = delete;
    ~ControlPlane();

    // An exception means that the broker must exit. The next one starts from the last commit.
    Output step(Now now, std::vector<Input> inputs);

    // These may be called between steps, and change nothing.
    [[nodiscard]] const ClusterState& cluster() const;
    [[nodiscard]] const Config& config() const;
    [[nodiscard]] bool is_pool() const;
    [[nodiscard]] bool is_stopping() const;
    [[nodiscard]] bool has_disk_problem() const;
    // Returns what the user who has started the broker should be told.
    [[nodiscard]] const std::optional<std::string>& notice() const;
    [[nodiscard]] message::Goodbye goodbye() const;
    [[nodiscard]] message::ResourceReport resources(const message::Resources& which) const;
    // Returns the user of a client connection that a remote worker has passed on.
    [[nodiscard]] std::shared_ptr<const User> user_behind(NodeId node,
                                                          const TunnelOpen& claim) const;

private:
    // These stay queued until a batch with them is committed.
    using Report = std::variant<FromWorker, WorkerGone, ChildrenStopped>;
    // These are answered in the step that brings them, even if nothing can be stored.
    using Write = std::variant<ClientRequest, JoinRequest>;
    using Read = std::variant<ClientRequest, WaitCancelled>;

    // These are defined in inputs.cpp.
    void receive(Input input);
    void receive_request(ClientRequest request);
    void receive_report(FromWorker from);
    void queue(Report report);
    void apply(const Report& report);
    void apply_hello(NodeId node, const WorkerHello& hello);
    void apply(const Write& write);
    void refuse(const Write& write, const Error& error);
    void answer(ClientRequest request);
    void answer_reads();
    void forget_clients();

    // These are defined in control_plane.cpp.
    void run_batch(bool was_writable);
    bool try_batch();
    bool apply_reports(bool& one_by_one);
    bool apply_writes();
    void apply_or_refuse(const Write& write);
    void set_aside(std::size_t index, const Error& fault);
    void roll_back(const Error& cause);
    void decide();
    void publish(const BatchSummary& batch);
    void handle_deadlines();
    bool has_finished();
    void plan_next_step(bool ran_batch);

    std::unique_ptr<Components> components_;
    std::vector<Report> reports_;
    std::vector<Write> writes_;
    std::vector<Read> reads_;
    std::vector<ClientRequest> awaiting_gpus_;
    std::vector<ClientId> gone_;

    bool has_events_ = false;
    Duration last_inspection_{};
    std::optional<Duration> stop_deadline_;
    std::optional<Duration> node_deadline_;
    std::optional<Duration> next_step_;
    std::optional<WallTime> next_date_;
};

// Turns an exception that no handler expects into the error that is reported for it.
Error internal_error(const std::exception& exception);

}  // namespace rmgr::control
