#include "cmd/broker/jobs/orders.hpp"

#include "core/messages/packed_launch.hpp"

namespace rmgr {

void Orders::send_shared_cpus() {
    for (auto& [id, told] : told_) {
        const Node& node = books_->cluster().pool().nodes().at(id);
        const bool all_cpus = node.load.pinned.empty() && node.drain.cpus.empty();
        if (!node.online || (std::exchange(told.all_cpus, all_cpus) && all_cpus)) continue;
        RangeSet cpus = node.shared_cpus();
        // With none left, what still runs unpinned is being drained or is paused, and stays where
        // it is.
        if (cpus.empty() || cpus == told.shared_cpus) continue;
        workers_->send(id, SharedCpusOrder{cpus});
        told.shared_cpus = std::move(cpus);
    }
}

void Orders::send(std::span<const Order> orders) {
    send_shared_cpus();
    launches_->drop_cache();
    for (const Order& order : orders) {
        // One batch may start an attempt and also hear of its end.
        const bool open = books_->cluster().is_on(order.key, order.node);
        switch (order.kind) {
            case Order::Kind::launch:
            case Order::Kind::prefetch:
                if (open)
                    send(order.node, {launches_->launch_for(order.key, order.node),
                                      order.kind == Order::Kind::prefetch});
                break;
            case Order::Kind::desired_state:
                workers_->send(order.node,
                               DesiredStateOrder{
                                   order.key, order.desired_state,
                                   open ? std::optional{launches_->limits_of(order.key, order.node)}
                                        : std::nullopt});
                break;
            case Order::Kind::recall: workers_->send(order.node, RecallOrder{}); break;
            case Order::Kind::signal:
                workers_->send(order.node, SignalOrder{order.key, order.signal, order.reach});
                break;
            case Order::Kind::forget: workers_->send(order.node, ResultStored{order.key}); break;
        }
    }
}

void Orders::send(NodeId node, LaunchOrder order) {
    const auto told = told_.find(node);
    if (told == told_.end()) return;
    inherit_from(told->second.environment, order);
    workers_->send(node, order);
}

}  // namespace rmgr
