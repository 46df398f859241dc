// All the nodes, and the counted resources that they share.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/node.hpp"

namespace rmgr {

// The names of the nodes that may be used; none for all.
using Among = std::span<const std::string>;

class Pool {
public:
    [[nodiscard]] const std::map<NodeId, Node>& nodes() const { return nodes_; }
    [[nodiscard]] const Counts& counted() const { return counted_; }
    [[nodiscard]] const Counts& used() const { return used_; }
    [[nodiscard]] std::int64_t total_cpus() const { return total_cpus_; }
    // Those that are online.
    [[nodiscard]] const auto& by_free_cpus() const { return by_free_cpus_; }

    void describe(NodeId id, NodeSpec spec);
    void set_counted(Counts counted) { counted_ = std::move(counted); }
    void set_drain(NodeId id, Drain drain);
    void set_online(NodeId id, bool online);
    void set_readings(NodeId id, std::vector<GpuReading> readings);

    // On the fullest node that has room, which keeps the emptiest for large jobs.
    [[nodiscard]] std::optional<Allocation> place(const Request& request, Among among = {}) const;
    [[nodiscard]] std::optional<Share> place_on(NodeId id, const Request& request,
                                                Among among = {}) const;
    // What it would get with nothing else running, and with or without the drains.
    [[nodiscard]] std::optional<Share> place_when_idle(const Request& request, bool drained,
                                                       Among among = {}) const;
    // Whether the node is online, allowed, and has heard of the counted resources.
    [[nodiscard]] bool may_use(const Node& node, const Request& request, Among among) const;
    // The counted resource, or else `gpus`, that no node can give it now.
    [[nodiscard]] std::optional<std::string> lacking_extra(const Request& request) const;

    void book(const Allocation& allocation, bool with_cpus);
    void release(const Allocation& allocation, bool with_cpus);
    void lend_cpus(const Allocation& allocation);
    [[nodiscard]] bool can_reclaim_cpus(const Allocation& allocation) const;
    void reclaim_cpus(const Allocation& allocation);

private:
    void update(NodeId id, const auto& change);
    void add(const Allocation& allocation, std::int64_t sign, bool cpus, bool rest);
    [[nodiscard]] bool offers(const Node& node, const Request& request, const Counts& used) const;

    std::map<NodeId, Node> nodes_;
    std::set<std::pair<std::int64_t, NodeId>> by_free_cpus_;
    std::int64_t total_cpus_ = 0;
    Counts counted_;
    Counts used_;
};

// Stands for GPUs among the names of counted resources, which cannot hold a space.
constexpr std::string_view any_gpu = "a GPU";

}  // namespace rmgr
