#include "core/control/launch/order_sender.hpp"

namespace rmgr::control {

void OrderSender::send(std::span<const Order> orders) {
    send_shared_cpus();
    launches_->drop_cache();
    for (const Order& order : orders) send(order);
}

void OrderSender::send_shared_cpus() {
    for (const auto& [id, node] : state_->cluster().pool().nodes()) {
        if (!node.online) continue;
        SentCpus& sent = sent_cpus_[id];
        const bool all = node.load.pinned.empty() && node.drain.cpus.empty();
        if (std::exchange(sent.all, all) && all) continue;
        RangeSet cpus = node.shared_cpus();
        // If no CPU is left, the unpinned jobs are paused or being drained, and stay where they
        // are.
        if (cpus.empty() || cpus == sent.shared) continue;
        state_->order(id, SharedCpusOrder{cpus});
        sent.shared = std::move(cpus);
    }
}

void OrderSender::send(const Order& order) {
    const ClusterState& cluster = state_->cluster();
    // A worker that has gone is told what it missed after its next hello.
    if (const auto node = cluster.pool().nodes().find(order.node);
        node == cluster.pool().nodes().end() || !node->second.online)
        return;
    // One batch may start an attempt and also hear of its end.
    const bool is_open = cluster.is_on(order.key, order.node);
    switch (order.kind) {
        case Order::Kind::launch:
        case Order::Kind::prefetch:
            if (!is_open) break;
            state_->order(order.node, LaunchOrder{launches_->launch_for(order.key, order.node),
                                                  order.kind == Order::Kind::prefetch});
            break;
        case Order::Kind::desired_state: {
            DesiredStateOrder message{order.key, order.desired_state};
            if (is_open) message.limits = launches_->limits_of(order.key, order.node);
            state_->order(order.node, message);
            break;
        }
        case Order::Kind::recall: state_->order(order.node, RecallOrder{}); break;
        case Order::Kind::signal:
            state_->order(order.node, SignalOrder{order.key, order.signal, order.reach});
            break;
        case Order::Kind::forget: state_->order(order.node, ResultStored{order.key}); break;
    }
}

}  // namespace rmgr::control
