#include "core/control/workers/prefetch_watch.hpp"

#include <algorithm>

namespace rmgr::control {
namespace {

constexpr Duration check_interval = std::chrono::milliseconds{500};
// A working node reports a result or gives the tasks back four times a second.
constexpr Duration prefetch_timeout = std::chrono::seconds{3};

}  // namespace

void PrefetchWatch::note_progress(NodeId node) {
    if (const auto found = watches_.find(node); found != watches_.end())
        found->second.last_progress = state_->now().steady;
}

std::vector<NodeId> PrefetchWatch::find_stuck() {
    const ClusterState& cluster = state_->cluster();
    const Duration now = cluster.now().steady;
    if (now < next_check_) return {};
    // If the broker itself was held up, the workers' reports may not have been read yet.
    if (now > next_check_ + prefetch_timeout / 2) watches_.clear();
    next_check_ = now + check_interval;

    std::map<NodeId, std::set<AttemptKey>> recalled;
    for (const AttemptKey& key : cluster.prefetched()) {
        const Attempt& attempt = cluster.attempts().at(key);
        const NodeId node = attempt.allocation.front().node;
        if (node == local_node) continue;
        std::set<AttemptKey>& keys = recalled[node];
        if (attempt.returning) keys.insert(key);
    }
    std::erase_if(watches_, [&](const auto& watch) { return !recalled.contains(watch.first); });
    std::vector<NodeId> stuck;
    for (const auto& [node, keys] : recalled) {
        Watch& watch = watches_.try_emplace(node, Watch{now, now}).first->second;
        std::erase_if(watch.recalled,
                      [&, &still = keys](const AttemptKey& key) { return !still.contains(key); });
        if (watch.recalled.empty()) watch = {watch.last_progress, now, keys};
        if (now - std::min(watch.last_progress, watch.recalled_at) > prefetch_timeout)
            stuck.push_back(node);
    }
    for (const NodeId node : stuck) watches_.erase(node);
    return stuck;
}

std::optional<Duration> PrefetchWatch::next_deadline() const {
    const ClusterState& cluster = state_->cluster();
    const bool is_watching =
        !watches_.empty() || (cluster.pool().nodes().size() > 1 && !cluster.prefetched().empty());
    return is_watching ? std::optional{next_check_} : std::nullopt;
}

}  // namespace rmgr::control
