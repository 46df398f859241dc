// Records how an attempt has ended on a node.
#pragma once

#include "core/control/nodes/node_health.hpp"
#include "core/control/system_tasks/system_tasks.hpp"

namespace rmgr::control {

// Moves a remote worker's times to the broker's clock, and cuts its values to what is possible.
void normalise(ResultReport& report, Duration clock_ahead, WallTime now);

class Results {
public:
    Results(State& state, const NodeRegistry& nodes, NodeHealth& health, SystemTasks& system_tasks)
        : state_(&state), nodes_(&nodes), health_(&health), system_tasks_(&system_tasks) {}

    // These are part of a batch.
    void handle(NodeId node, const ResultReport& report);
    void handle(NodeId node, const ReturnReport& report);

private:
    void log_late_result(NodeId node, const ResultReport& report);

    State* state_;
    const NodeRegistry* nodes_;
    NodeHealth* health_;
    SystemTasks* system_tasks_;
};

}  // namespace rmgr::control
