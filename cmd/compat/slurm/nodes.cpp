#include "cmd/compat/slurm/nodes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr::compat::slurm {

NodeStateName state_of(const message::NodeReport& node) {
    if (node.state == message::NodeState::unreachable) return {"down", "down"};
    if (node.state == message::NodeState::unavailable || (node.drain && node.drain->whole))
        return node.holders.empty() ? NodeStateName{"drain", "drained"}
                                    : NodeStateName{"drng", "draining"};
    if (node.holders.empty()) return {"idle", "idle"};
    return node.cpus_free > 0 ? NodeStateName{"mix", "mixed"} : NodeStateName{"alloc", "allocated"};
}

std::string gres_of(const message::NodeReport& node) {
    return node.gpus.empty() ? "(null)" : fmt::format("gpu:{}", node.gpus.size());
}

std::string features_of(const message::NodeReport& node) {
    return node.traits.labels.empty() ? "(null)" : join(node.traits.labels, ",");
}

bool serves(const message::NodeReport& node, const message::QueueOffer& queue) {
    return queue.nodes.empty() || std::ranges::count(queue.nodes, node.name) > 0;
}

}  // namespace rmgr::compat::slurm
