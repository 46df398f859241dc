// One machine: what it has, what is drained, and what is booked.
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
    Amounts capacity;  // may be less than the graph has, or more
    Counts counted;
    std::shared_ptr<const Graph> graph = std::make_shared<const Graph>();
    std::shared_ptr<const NodeConstraints> constraints = std::make_shared<const NodeConstraints>();
    bool remote = false;
    Duration round_trip{};  // to its worker

    // With more CPUs on offer than exist, none can be anyone's alone.
    [[nodiscard]] bool can_pin() const {
        return capacity.cpus <= std::ssize(graph->topology().threads);
    }
};

// Of a drain or a reservation, and of the note on a token.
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

// The sum of a node's shares. It may exceed the capacity, if that shrank under running jobs.
struct Load {
    Amounts amounts;
    RangeSet pinned;
    Counts local_memory;
    std::map<std::string, GpuLoad> gpus;  // only cards that are held
    Counts use;

    void add(const Share& share, std::int64_t sign);
    // A paused attempt lends out its CPUs and keeps the rest.
    void add_cpus(const Share& share, std::int64_t sign);
    bool operator==(const Load&) const = default;
};

struct Node {
    NodeSpec spec;
    Drain drain;
    Load load;
    std::vector<GpuReading> readings;  // none while they would be stale
    bool online = false;
    // Why it takes no job for now though nobody has drained it, such as `is unreachable`.
    std::optional<std::string> absence;

    [[nodiscard]] bool is_present() const { return online && !absence; }
    [[nodiscard]] std::int64_t usable_cpus() const;
    [[nodiscard]] std::int64_t free_cpus() const;
    // Those that are neither pinned nor drained.
    [[nodiscard]] RangeSet shared_cpus() const;
};

// Whether it holds nothing but amounts.
inline bool is_plain(const Share& share) {
    return share.pinned.empty() && share.gpus.empty() && share.use.empty();
}

std::int64_t count_in(const Counts& counts, const std::string& name);
// Adds `sign` times `more`, and drops what comes to zero.
void add_counts(Counts& counts, const Counts& more, std::int64_t sign);

}  // namespace rmgr
