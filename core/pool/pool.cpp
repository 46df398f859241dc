#include "core/pool/pool.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/pool/matching.hpp"

namespace rmgr {

Allocation in_order(Allocation allocation) {
    std::ranges::sort(allocation, {}, &Share::node);
    return allocation;
}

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

void Pool::set_absence(NodeId id, std::optional<std::string> absence) {
    update(id, [&](Node& node) { node.absence = std::move(absence); });
}

void Pool::remove(NodeId id) {
    set_online(id, false);
    total_cpus_ -= nodes_.extract(id).mapped().spec.capacity.cpus;
}

void Pool::set_readings(NodeId id, std::vector<GpuReading> readings) {
    nodes_[id].readings = std::move(readings);
}

bool Pool::offers(const Node& node, const Request& request, const Counts& used) const {
    return !lacking_count(counted_, used, request, request.node_count) &&
           std::ranges::all_of(request.use, [&](const auto& wanted) {
               return counted_.contains(wanted.first) || node.spec.counted.contains(wanted.first);
           });
}

bool Pool::may_use(const Node& node, const Request& request, NodeFilter node_filter) const {
    return node.online && objection_to(node, request, node_filter) == Objection::none &&
           offers(node, request, {});
}

std::optional<Share> Pool::place_on(NodeId id, const Request& request,
                                    NodeFilter node_filter) const {
    const Node& node = nodes_.at(id);
    if (!node.online || objection_to(node, request, node_filter) != Objection::none ||
        !offers(node, request, used_))
        return std::nullopt;
    auto share = match(node, request);
    if (share) share->node = id;
    return share;
}

std::optional<Allocation> Pool::place(const Request& request, NodeFilter node_filter) const {
    if (lacking_count(counted_, used_, request, request.node_count)) return std::nullopt;
    Allocation shares;
    for (auto entry = by_free_cpus_.lower_bound({request.cpus, 0});
         entry != by_free_cpus_.end() &&
         (request.prefer || std::ssize(shares) < request.node_count);
         ++entry) {
        if (auto share = place_on(entry->second, request, node_filter))
            shares.push_back(std::move(*share));
    }
    if (std::ssize(shares) < request.node_count) return std::nullopt;
    if (request.prefer)
        std::ranges::stable_sort(shares, std::greater{}, [&](const Share& share) {
            return preference(share.node, request);
        });
    shares.resize(static_cast<std::size_t>(request.node_count));
    return in_order(std::move(shares));
}

std::int64_t Pool::count_idle(const Request& request, bool drained, NodeFilter node_filter,
                              std::optional<Share>& first) const {
    std::int64_t count = 0;
    for (const auto& [id, node] : nodes_) {
        if (objection_to(node, request, node_filter) != Objection::none ||
            !offers(node, request, {}))
            continue;
        auto share = match(emptied(node, drained), request);
        if (!share) continue;
        share->node = id;
        if (!first) first = std::move(share);
        if (++count == request.node_count) break;
    }
    return count;
}

std::optional<Share> Pool::place_when_idle(const Request& request, bool drained,
                                           NodeFilter node_filter) const {
    std::optional<Share> first;
    if (count_idle(request, drained, node_filter, first) < request.node_count) first.reset();
    return first;
}

std::int64_t Pool::nodes_when_idle(const Request& request, bool drained,
                                   NodeFilter node_filter) const {
    std::optional<Share> first;
    return count_idle(request, drained, node_filter, first);
}

std::optional<std::string> Pool::lacking_extra(const Request& request) const {
    if (request.use.empty() && request.gpus == 0) return std::nullopt;
    auto lacking = lacking_count(counted_, used_, request, request.node_count);
    if (lacking) return lacking;
    for (const auto& [id, node] : nodes_) {
        if (!node.is_present() || !may_use(node, request, {})) continue;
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
        // Drains are ignored, because the CPUs were granted earlier. A node that has shrunk below
        // the share must be empty.
        const std::int64_t booked = node.load.amounts.cpus;
        return node.is_present() && node.load.pinned.shared_with(share.pinned).empty() &&
               (booked == 0 || booked + share.cpus <= node.spec.capacity.cpus);
    });
}

NodeId named_node(const Pool& pool, const std::optional<std::string>& name) {
    std::vector<std::string> known;
    for (const auto& [id, node] : pool.nodes()) {
        if (name ? node.spec.name == *name : pool.nodes().size() == 1) return id;
        known.push_back(in_quotes(node.spec.name));
    }
    throw Error{
        ErrorKind::not_found,
        name ? fmt::format("there is no node {}", in_quotes(*name)) : "no node was named",
        known.size() > 10 ? "'rmgr status' lists the nodes" : "name " + join(known, " or ")};
}

}  // namespace rmgr
