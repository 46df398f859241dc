#include "core/pool.hpp"

#include <algorithm>

#include "core/matching.hpp"

namespace rmgr {
namespace {

bool is_among(const Node& node, Among among) {
    return among.empty() || std::ranges::count(among, node.spec.name) > 0;
}

}  // namespace

void Pool::update(NodeId id, const auto& change) {
    Node& node = nodes_[id];
    auto entry = by_free_cpus_.extract({node.free_cpus(), id});
    change(node);
    if (!node.online) return;
    if (!entry) {
        by_free_cpus_.emplace(node.free_cpus(), id);
        return;
    }
    entry.value().first = node.free_cpus();
    by_free_cpus_.insert(std::move(entry));
}

void Pool::describe(NodeId id, NodeSpec spec) {
    total_cpus_ += spec.capacity.cpus - nodes_[id].spec.capacity.cpus;
    update(id, [&](Node& node) { node.spec = std::move(spec); });
}

void Pool::set_drain(NodeId id, Drain drain) {
    update(id, [&](Node& node) { node.drain = std::move(drain); });
}

void Pool::set_online(NodeId id, bool online) {
    update(id, [&](Node& node) { node.online = online; });
}

void Pool::set_readings(NodeId id, std::vector<GpuReading> readings) {
    nodes_[id].readings = std::move(readings);
}

bool Pool::offers(const Node& node, const Request& request, const Counts& used) const {
    return !lacking_count(counted_, used, request) &&
           std::ranges::all_of(request.use, [&](const auto& wanted) {
               return counted_.contains(wanted.first) || node.spec.counted.contains(wanted.first);
           });
}

bool Pool::may_use(const Node& node, const Request& request, Among among) const {
    return node.online && is_among(node, among) && offers(node, request, {});
}

std::optional<Share> Pool::place_on(NodeId id, const Request& request, Among among) const {
    const Node& node = nodes_.at(id);
    if (!node.online || !is_among(node, among) || !offers(node, request, used_))
        return std::nullopt;
    auto share = match(node, request);
    if (share) share->node = id;
    return share;
}

std::optional<Allocation> Pool::place(const Request& request, Among among) const {
    if (lacking_count(counted_, used_, request)) return std::nullopt;
    for (auto entry = by_free_cpus_.lower_bound({request.cpus, 0}); entry != by_free_cpus_.end();
         ++entry) {
        if (auto share = place_on(entry->second, request, among))
            return Allocation{std::move(*share)};
    }
    return std::nullopt;
}

std::optional<Share> Pool::place_when_idle(const Request& request, bool drained,
                                           Among among) const {
    for (const auto& [id, node] : nodes_) {
        if (!is_among(node, among) || !offers(node, request, {})) continue;
        auto share = match(emptied(node, drained), request);
        if (!share) continue;
        share->node = id;
        return share;
    }
    return std::nullopt;
}

std::optional<std::string> Pool::lacking_extra(const Request& request) const {
    if (request.use.empty() && request.gpus == 0) return std::nullopt;
    auto lacking = lacking_count(counted_, used_, request);
    if (lacking) return lacking;
    for (const auto& [id, node] : nodes_) {
        if (!node.online || !offers(node, request, used_)) continue;
        lacking = lacking_count(node.spec.counted, node.load.use, request);
        if (!lacking && std::ssize(open_gpus(node, request)) < request.gpus) lacking = any_gpu;
        if (!lacking) break;
    }
    return lacking;
}

void Pool::add(const Allocation& allocation, std::int64_t sign, bool cpus, bool rest) {
    for (const Share& share : allocation) {
        if (rest) add_counts(used_, share.use, sign);
        update(share.node, [&](Node& node) {
            if (cpus) node.load.add_cpus(share, sign);
            if (rest) node.load.add(share, sign);
        });
    }
}

void Pool::book(const Allocation& allocation, bool with_cpus) {
    add(allocation, 1, with_cpus, true);
}

void Pool::release(const Allocation& allocation, bool with_cpus) {
    add(allocation, -1, with_cpus, true);
}

void Pool::lend_cpus(const Allocation& allocation) {
    add(allocation, -1, true, false);
}

void Pool::reclaim_cpus(const Allocation& allocation) {
    add(allocation, 1, true, false);
}

bool Pool::can_reclaim_cpus(const Allocation& allocation) const {
    return std::ranges::all_of(allocation, [&](const Share& share) {
        const Node& node = nodes_.at(share.node);
        // It was granted these before any drain. If the node has shrunk, all of it has to do.
        const std::int64_t booked = node.load.amounts.cpus;
        return node.online && node.load.pinned.shared_with(share.pinned).empty() &&
               (booked == 0 || booked + share.cpus <= node.spec.capacity.cpus);
    });
}

}  // namespace rmgr
