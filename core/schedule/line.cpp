#include "core/schedule/line.hpp"

namespace rmgr {

Demand demand_of(Lane& lane, const Request& request, Kinship kin, const Pool& pool) {
    const QueueSettings& queue = lane.queue->settings;
    const auto share = pool.place_when_idle(request, true, lane.among());
    const Holding holding{(share ? share->cpus : request.cpus) * request.node_count,
                          request.gpus * request.node_count, 1};
    return {&lane, request, kin, holding, !share || broken_cap(queue, holding, {}, {})};
}

void Line::configure(const std::string& name, Queue& queue) const {
    const SchedulerSettings& scheduler = policies_.scheduler;
    const auto named = policies_.queues.find(name);
    queue.settings = named == policies_.queues.end() ? QueueSettings{} : named->second;
    queue.policy = queue.settings.policy.value_or(scheduler.policy);
    queue.promises = 1;
    if (queue.policy == Policy::conservative) queue.promises = scheduler.depth;
    if (queue.policy == Policy::hybrid)
        queue.promises = queue.settings.promises.value_or(scheduler.promises);
}

void Line::configure(Policies policies) {
    policies_ = std::move(policies);
    for (auto& [name, queue] : queues_) configure(name, queue);
    for (auto& [payer, meter] : meters_) meter.weight = weight_of(payer);
    for (auto& [owner, lane] : lanes_) attach_meters(lane);
}

void Line::refit(const Pool& pool) {
    busy_lanes_.clear();
    for (auto& [owner, lane] : lanes_) {
        lane.heads.clear();
        for (const auto& [key, known] : lane.shapes) {
            const auto shape = known.lock();
            if (!shape) continue;
            static_cast<Demand&>(*shape) = demand_of(lane, key.first, key.second, pool);
            if (!shape->parked && !shape->waiting.empty())
                lane.heads.emplace(*shape->waiting.begin(), shape.get());
        }
        if (!lane.heads.empty()) busy_lanes_.insert(&lane);
    }
}

Payer Line::payer_of(const Owner& owner) const {
    return {policies_.accounts.contains(owner.account) ? owner.account : "", owner.user};
}

std::int64_t Line::weight_of(const Payer& payer) const {
    if (!payer.user.empty())
        return std::max(count_in(policies_.fair_share.weights, payer.user), 1L);
    const auto account = policies_.accounts.find(payer.account);
    return account == policies_.accounts.end() ? 1 : account->second.weight;
}

Meter& Line::meter_of(const Payer& payer) {
    const auto [entry, fresh] = meters_.try_emplace(payer);
    if (fresh) entry->second.weight = weight_of(payer);
    return entry->second;
}

void Line::attach_meters(Lane& lane) {
    const Payer payer = payer_of(lane.owner);
    lane.inner = &meter_of(payer);
    lane.outer = payer.account.empty() ? lane.inner : &meter_of({payer.account});
}

Lane& Line::lane_of(const Owner& owner) {
    const auto [entry, fresh] = lanes_.try_emplace(owner);
    Lane& lane = entry->second;
    if (!fresh) return lane;
    lane.owner = owner;
    lane.queue = &queues_[owner.queue];
    configure(owner.queue, *lane.queue);
    lane.held_by_user = &lane.queue->held_by_user[owner.user];
    attach_meters(lane);
    return lane;
}

std::shared_ptr<Shape> Line::shape_of(Lane& lane, const Request& request, Kinship kin,
                                      const Pool& pool) {
    if (lane.shapes.size() >= lane.sweep_at) {
        std::erase_if(lane.shapes, [](const auto& entry) { return entry.second.expired(); });
        lane.sweep_at = 2 * lane.shapes.size() + 64;
    }
    std::weak_ptr<Shape>& known = lane.shapes[{request, kin}];
    auto shape = known.lock();
    if (!shape) known = shape = std::make_shared<Shape>(demand_of(lane, request, kin, pool));
    return shape;
}

bool Line::could_start(const Owner& owner, const Request& request) const {
    const auto lane = lanes_.find(owner);
    if (lane == lanes_.end()) return false;
    const auto known = lane->second.shapes.lower_bound({request, {}});
    if (known == lane->second.shapes.end() || known->first.first != request) return false;
    const auto shape = known->second.lock();
    return shape && !shape->parked;
}

void Line::enter(Shape& shape, Rank rank) {
    const auto entry = shape.waiting.emplace_hint(shape.waiting.end(), rank);
    if (shape.parked || entry != shape.waiting.begin()) return;
    auto& heads = shape.lane->heads;
    if (shape.waiting.size() > 1) heads.erase(*std::next(entry));
    heads.emplace(rank, &shape);
    busy_lanes_.insert(shape.lane);
}

bool Line::leave(Shape& shape, Rank rank) {
    if (shape.waiting.erase(rank) == 0) return false;
    auto& heads = shape.lane->heads;
    if (heads.erase(rank) > 0 && !shape.waiting.empty())
        heads.emplace(*shape.waiting.begin(), &shape);
    if (heads.empty()) busy_lanes_.erase(shape.lane);
    return true;
}

}  // namespace rmgr
