#include "core/control/nodes/leases.hpp"

#include <algorithm>

namespace rmgr::control {
namespace {

using namespace std::chrono_literals;

// The margin is for the kill to take effect, and for clocks that run at slightly different rates.
Duration with_margin(Duration lease) {
    return lease + lease / 100 + 2s;
}

}  // namespace

// The last broker may have renewed any lease a moment before it ended.
Leases::Leases(State& state, const NodeRegistry& nodes) : state_(&state), nodes_(&nodes) {
    for (const auto& [node, info] : nodes.all()) {
        if (node != local_node) renew(node, info.facts.lease);
    }
}

void Leases::renew(NodeId node, Duration length) {
    Duration& end = ends_[node];
    end = std::max(end, state_->now().steady + with_margin(length));
}

Duration Leases::time_left(NodeId node) const {
    const auto found = ends_.find(node);
    if (found == ends_.end()) return {};
    return std::max<Duration>(
        std::chrono::ceil<std::chrono::seconds>(found->second - state_->now().steady), {});
}

bool Leases::has_expired(NodeId node) const {
    return node != local_node && !nodes_->at(node).connected && time_left(node) == Duration{};
}

// If it was the broker that was cut off, the other nodes of this node's jobs are about to return.
void Leases::node_came_online(NodeId node) {
    constexpr Duration time_to_reconnect = 25s;
    needs_check_.edit() = true;
    for (const AttemptKey& key : state_->cluster().attempts_on(node)) {
        for (const Share& share : state_->cluster().attempts().at(key).allocation) {
            if (has_expired(share.node)) renew(share.node, time_to_reconnect);
        }
    }
}

void Leases::expire() {
    const Duration now = state_->now().steady;
    if (!*needs_check_ && next_deadline().value_or(Duration::max()) > now) return;
    needs_check_.edit() = false;
    checked_at_.edit() = now;
    for (const auto& [node, info] : nodes_->all()) {
        if (has_expired(node) && !state_->cluster().attempts().empty())
            state_->engine().lease_expired(node);
    }
}

std::optional<Duration> Leases::next_deadline() const {
    std::optional<Duration> next;
    for (const auto& [node, end] : ends_) {
        if (end > *checked_at_ && nodes_->contains(node) && !nodes_->at(node).connected)
            next = sooner(next, std::optional{end});
    }
    return next;
}

}  // namespace rmgr::control
