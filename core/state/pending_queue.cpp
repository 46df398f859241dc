#include "core/state/pending_queue.hpp"

namespace rmgr {

Demand demand_of(Subqueue& subqueue, const Request& request, SimilarityKey similarity,
                 const Pool& pool) {
    const QueueSettings& queue = subqueue.queue->settings;
    const auto share = pool.place_when_idle(request, true, subqueue.node_filter());
    const CapUsage cap_usage{(share ? share->cpus : request.cpus) * request.node_count,
                             request.gpus * request.node_count, 1};
    return {&subqueue, request, similarity, cap_usage,
            !share || broken_cap(queue, cap_usage, {}, {})};
}

void PendingQueue::configure(const std::string& name, Queue& queue) const {
    const SchedulerSettings& scheduler = policies_.scheduler;
    const auto named = policies_.queues.find(name);
    queue.settings = named == policies_.queues.end() ? QueueSettings{} : named->second;
    queue.policy = queue.settings.policy.value_or(scheduler.policy);
    queue.promises = 1;
    if (queue.policy == Policy::conservative) queue.promises = scheduler.depth;
    if (queue.policy == Policy::hybrid)
        queue.promises = queue.settings.promises.value_or(scheduler.promises);
}

void PendingQueue::configure(Policies policies) {
    policies_ = std::move(policies);
    for (auto& [name, queue] : queues_) configure(name, queue);
    for (auto& [association, meter] : meters_) meter.weight = weight_of(association);
    for (auto& [owner, subqueue] : subqueues_) attach_meters(subqueue);
}

void PendingQueue::refit(const Pool& pool) {
    busy_subqueues_.clear();
    for (auto& [owner, subqueue] : subqueues_) {
        subqueue.heads.clear();
        for (const auto& [key, known] : subqueue.shapes) {
            const auto shape = known.lock();
            if (!shape) continue;
            static_cast<Demand&>(*shape) = demand_of(subqueue, key.first, key.second, pool);
            if (!shape->parked && !shape->waiting.empty())
                subqueue.heads.emplace(*shape->waiting.begin(), shape.get());
        }
        if (!subqueue.heads.empty()) busy_subqueues_.insert(&subqueue);
    }
}

Association PendingQueue::association_of(const Owner& owner) const {
    return {policies_.accounts.contains(owner.account) ? owner.account : "", owner.user};
}

std::int64_t PendingQueue::weight_of(const Association& association) const {
    if (!association.user.empty())
        return std::max(count_in(policies_.fair_share.weights, association.user), 1L);
    const auto account = policies_.accounts.find(association.account);
    return account == policies_.accounts.end() ? 1 : account->second.weight;
}

UsageMeter& PendingQueue::meter_of(const Association& association) {
    const auto [entry, fresh] = meters_.try_emplace(association);
    if (fresh) entry->second.weight = weight_of(association);
    return entry->second;
}

void PendingQueue::attach_meters(Subqueue& subqueue) {
    const Association association = association_of(subqueue.owner);
    subqueue.inner = &meter_of(association);
    subqueue.outer =
        association.account.empty() ? subqueue.inner : &meter_of({association.account});
}

Subqueue& PendingQueue::subqueue_of(const Owner& owner) {
    const auto [entry, fresh] = subqueues_.try_emplace(owner);
    Subqueue& subqueue = entry->second;
    if (!fresh) return subqueue;
    subqueue.owner = owner;
    subqueue.queue = &queues_[owner.queue];
    configure(owner.queue, *subqueue.queue);
    subqueue.held_by_user = &subqueue.queue->held_by_user[owner.user];
    attach_meters(subqueue);
    return subqueue;
}

std::shared_ptr<Shape> PendingQueue::shape_of(Subqueue& subqueue, const Request& request,
                                              SimilarityKey similarity, const Pool& pool) {
    if (subqueue.shapes.size() >= subqueue.sweep_at) {
        std::erase_if(subqueue.shapes, [](const auto& entry) { return entry.second.expired(); });
        subqueue.sweep_at = 2 * subqueue.shapes.size() + 64;
    }
    std::weak_ptr<Shape>& known = subqueue.shapes[{request, similarity}];
    auto shape = known.lock();
    if (!shape)
        known = shape = std::make_shared<Shape>(demand_of(subqueue, request, similarity, pool));
    return shape;
}

bool PendingQueue::could_start(const Owner& owner, const Request& request) const {
    const auto subqueue = subqueues_.find(owner);
    if (subqueue == subqueues_.end()) return false;
    const auto known = subqueue->second.shapes.lower_bound({request, {}});
    if (known == subqueue->second.shapes.end() || known->first.first != request) return false;
    const auto shape = known->second.lock();
    return shape && !shape->parked;
}

void PendingQueue::enter(Shape& shape, Rank rank) {
    const auto entry = shape.waiting.emplace_hint(shape.waiting.end(), rank);
    if (shape.parked || entry != shape.waiting.begin()) return;
    auto& heads = shape.subqueue->heads;
    if (shape.waiting.size() > 1) heads.erase(*std::next(entry));
    heads.emplace(rank, &shape);
    busy_subqueues_.insert(shape.subqueue);
}

bool PendingQueue::leave(Shape& shape, Rank rank) {
    if (shape.waiting.erase(rank) == 0) return false;
    auto& heads = shape.subqueue->heads;
    if (heads.erase(rank) > 0 && !shape.waiting.empty())
        heads.emplace(*shape.waiting.begin(), &shape);
    if (heads.empty()) busy_subqueues_.erase(shape.subqueue);
    return true;
}

}  // namespace rmgr
