// Finds a remote worker that keeps prefetched tasks and does not answer. Nothing is scheduled until
// recalled tasks are back, so such a worker would hold up the whole pool.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/control/context/state.hpp"

namespace rmgr::control {

class PrefetchWatch {
public:
    explicit PrefetchWatch(const State& state) : state_(&state) {}

    // The node has reported a result, or has given tasks back.
    void note_progress(NodeId node);
    // Returns the nodes that must be disconnected.
    std::vector<NodeId> find_stuck();
    [[nodiscard]] std::optional<Duration> next_deadline() const;

private:
    struct Watch {
        Duration last_progress{};
        Duration recalled_at{};
        std::set<AttemptKey> recalled;  // These have been awaited since `recalled_at`.
    };

    const State* state_;
    std::map<NodeId, Watch> watches_;
    Duration next_check_{};
};

}  // namespace rmgr::control
