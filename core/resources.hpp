// What the nodes have, and how much of it is booked.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/job.hpp"

namespace rmgr {

using NodeId = std::int64_t;

struct Amounts {
    std::int64_t cpus = 0;
    Bytes memory = 0;
    std::int64_t attempts = 0;

    bool operator==(const Amounts&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("cpus", self.cpus);
        visit("memory_bytes", self.memory);
        visit("attempts", self.attempts);
    }
};

// The part of one node that an attempt holds.
struct Share {
    NodeId node = 0;
    std::int64_t cpus = 0;
    Bytes memory = 0;

    bool operator==(const Share&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("cpus", self.cpus);
        visit("memory_bytes", self.memory);
    }
};
using Allocation = std::vector<Share>;

struct Node {
    std::string name;
    Amounts capacity;
    Amounts booked;  // may exceed the capacity, if that shrank under running jobs
    bool online = false;
};

// Why a request cannot be met.
struct Obstacle {
    std::string problem;
    std::string remedy;
};

class Pool {
public:
    [[nodiscard]] const std::map<NodeId, Node>& nodes() const { return nodes_; }
    void describe(NodeId id, std::string name, const Amounts& capacity);
    void set_online(NodeId id, bool online) { nodes_[id].online = online; }

    // Set if no node could run the request, even with nothing else on it.
    [[nodiscard]] std::optional<Obstacle> never_fits(const Request& request) const;
    [[nodiscard]] std::optional<Allocation> place(const Request& request) const;
    // What `place` lacks, in words.
    [[nodiscard]] std::string shortage(const Request& request) const;

    void book(const Allocation& allocation);
    void release(const Allocation& allocation);
    // A paused attempt lends out its CPUs and keeps the rest.
    void lend_cpus(const Allocation& allocation);
    [[nodiscard]] bool can_reclaim_cpus(const Allocation& allocation) const;
    void reclaim_cpus(const Allocation& allocation);

private:
    std::map<NodeId, Node> nodes_;
};

}  // namespace rmgr
