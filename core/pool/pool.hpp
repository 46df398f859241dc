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

#include "core/pool/node.hpp"

namespace rmgr {

class Pool {
public:
    [[nodiscard]] const std::map<NodeId, Node>& nodes() const { return nodes_; }
    [[nodiscard]] const Counts& counted() const { return counted_; }
    [[nodiscard]] const Counts& used() const { return used_; }
    [[nodiscard]] std::int64_t total_cpus() const { return total_cpus_; }
    // Lists only the nodes that are online.
    [[nodiscard]] const auto& by_free_cpus() const { return by_free_cpus_; }

    void describe(NodeId id, NodeSpec spec);
    void set_counted(Counts counted) { counted_ = std::move(counted); }
    void set_drain(NodeId id, Drain drain);
    void set_online(NodeId id, bool online);
    void set_absence(NodeId id, std::optional<std::string> absence);
    // The node must have no attempts.
    void remove(NodeId id);
    void set_readings(NodeId id, std::vector<GpuReading> readings);

    // Chooses the fullest node that has room, which keeps the emptiest for large jobs. The nodes
    // that the request prefers come first.
    [[nodiscard]] std::optional<Allocation> place(const Request& request,
                                                  NodeFilter node_filter = {}) const;
    [[nodiscard]] std::optional<Share> place_on(NodeId id, const Request& request,
                                                NodeFilter node_filter = {}) const;
    // Returns the share that the request would get if nothing else ran. `drained` keeps the drains.
    [[nodiscard]] std::optional<Share> place_when_idle(const Request& request, bool drained,
                                                       NodeFilter node_filter = {}) const;
    // Counts the nodes on which the request would then fit, up to as many as it wants.
    [[nodiscard]] std::int64_t nodes_when_idle(const Request& request, bool drained,
                                               NodeFilter node_filter = {}) const;
    // Names the constraint of the queue, the job or the machine that rules the node out, if any.
    [[nodiscard]] std::optional<std::string> objection(const Node& node, const Request& request,
                                                       NodeFilter node_filter) const;
    // A higher value means that the request prefers the node more.
    [[nodiscard]] double preference(NodeId id, const Request& request) const;
    // Returns true if any request has tested `load`. Only then does a change of load matter.
    [[nodiscard]] bool asks_about_load() const { return asks_about_load_; }
    // Returns true if the node is online and allowed, and the request's counted resources exist
    // there.
    [[nodiscard]] bool may_use(const Node& node, const Request& request,
                               NodeFilter node_filter) const;
    // Returns the counted resource, or else `any_gpu`, that no node can give the request now.
    [[nodiscard]] std::optional<std::string> lacking_extra(const Request& request) const;

    void book(const Allocation& allocation, bool with_cpus);
    void release(const Allocation& allocation, bool with_cpus);
    void lend_cpus(const Allocation& allocation);
    [[nodiscard]] bool can_reclaim_cpus(const Allocation& allocation) const;
    void reclaim_cpus(const Allocation& allocation);

private:
    enum class Objection : std::uint8_t { none, queue, user, site, time, require, accept };

    [[nodiscard]] Objection objection_to(const Node& node, const Request& request,
                                         NodeFilter node_filter) const;
    [[nodiscard]] const Expression& parsed(const std::string& text) const;
    std::int64_t count_idle(const Request& request, bool drained, NodeFilter node_filter,
                            std::optional<Share>& first) const;
    void update(NodeId id, const auto& change);
    void add(const Allocation& allocation, std::int64_t sign, bool cpus, bool rest);
    [[nodiscard]] bool offers(const Node& node, const Request& request, const Counts& used) const;

    std::map<NodeId, Node> nodes_;
    std::set<std::pair<std::int64_t, NodeId>> by_free_cpus_;
    std::int64_t total_cpus_ = 0;
    Counts counted_;
    Counts used_;
    mutable std::map<std::string, Expression> expressions_;
    mutable bool asks_about_load_ = false;
};

// Sorts by node id. The first node runs the command.
Allocation in_order(Allocation allocation);

// This name stands for GPUs among counted resources, whose own names cannot contain a space.
constexpr std::string_view any_gpu = "a GPU";

// The name may be left out if there is only one node. Throws `not_found`.
NodeId named_node(const Pool& pool, const std::optional<std::string>& name);

}  // namespace rmgr
