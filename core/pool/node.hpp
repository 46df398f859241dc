// A node is one machine, with what it offers, what is drained and what is booked.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/job/attempt.hpp"
#include "core/pool/constraints.hpp"
#include "core/pool/graph.hpp"

namespace rmgr {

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

struct NodeSpec {
    std::string name;
    Amounts capacity;  // The config may set it below or above what the graph has.
    Counts counted;
    std::shared_ptr<const Graph> graph = std::make_shared<const Graph>();
    std::shared_ptr<const NodeConstraints> constraints = std::make_shared<const NodeConstraints>();
    bool remote = false;
    Duration round_trip{};  // This is the network delay to its worker and back.

    // If more CPUs are offered than exist, no job can have one to itself.
    [[nodiscard]] bool can_pin() const {
        return capacity.cpus <= std::ssize(graph->topology().threads);
    }
};

// This limits the reason of a drain or a reservation, and the note on a token.
constexpr std::size_t longest_reason = 1000;

struct Drain {
    bool whole = false;
    RangeSet cpus;
    std::vector<std::string> gpus;
    std::string reason;

    bool operator==(const Drain&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("whole", self.whole);
        visit("drained_cpus", self.cpus);
        visit("drained_gpus", self.gpus);
        visit("reason", self.reason);
    }
};

struct GpuLoad {
    std::int64_t holders = 0;
    bool whole = false;
    Bytes memory = 0;

    bool operator==(const GpuLoad&) const = default;
};

// The load is the sum of a node's shares. It may exceed a capacity that shrank under running jobs.
struct Load {
    Amounts amounts;
    RangeSet pinned;
    Counts local_memory;
    std::map<std::string, GpuLoad> gpus;  // Only cards that are in use have an entry.
    Counts use;

    void add(const Share& share, std::int64_t sign);
    // CPUs are added separately, because a paused attempt frees them and keeps the rest.
    void add_cpus(const Share& share, std::int64_t sign);
    bool operator==(const Load&) const = default;
};

struct Node {
    NodeSpec spec;
    Drain drain;
    Load load;
    std::vector<GpuReading> readings;  // Stale readings are removed.
    bool online = false;
    // Says why the node accepts no job although it is not drained, as in `is unreachable`.
    std::optional<std::string> absence;

    [[nodiscard]] bool is_present() const { return online && !absence; }
    [[nodiscard]] std::int64_t usable_cpus() const;
    [[nodiscard]] std::int64_t free_cpus() const;
    // Returns the CPUs that are neither pinned nor drained.
    [[nodiscard]] RangeSet shared_cpus() const;
};

// A plain share holds only amounts of CPUs and memory, so the planner can skip its details.
inline bool is_plain(const Share& share) {
    return share.pinned.empty() && share.gpus.empty() && share.use.empty();
}

std::int64_t count_in(const Counts& counts, const std::string& name);
// Adds `sign` times `more`, and erases entries that become zero.
void add_counts(Counts& counts, const Counts& more, std::int64_t sign);

}  // namespace rmgr
