// Chooses the CPUs and NUMA nodes of a pinned job.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/pool/node.hpp"

namespace rmgr {

// The search prefers, in this order: as many performance cores as possible, the smallest domain
// that holds the job, and the fullest such domain. The last rule keeps large domains free.
class PinSearch {
public:
    PinSearch(const Node& node, const Request& request);

    // Searches at and below vertex `scope`, and fills in the CPUs and memory nodes of `share`.
    bool choose(std::size_t scope, Share& share) const;

private:
    [[nodiscard]] std::int64_t& have(std::int64_t tier, std::size_t vertex);
    [[nodiscard]] std::int64_t have(std::int64_t tier, std::size_t vertex) const;
    [[nodiscard]] bool can_hold(std::size_t vertex) const;
    [[nodiscard]] bool is_better(std::size_t one, std::size_t other) const;
    [[nodiscard]] Bytes free_in(const Domain& numa) const;
    std::int64_t take(std::int64_t tier, std::size_t vertex, std::int64_t need,
                      std::vector<std::size_t>& units) const;
    void assign_memory(std::size_t home, const std::vector<std::size_t>& units, Share& share) const;

    const Node* node_;
    const Request* request_;
    const std::vector<Graph::Vertex>* vertices_;
    Unit unit_;
    std::int64_t need_;               // It counts units if the request does, and otherwise threads.
    std::vector<std::int64_t> free_;  // Each vertex has this many free threads.
    std::vector<std::int64_t> total_;  // Each vertex can meet this much of the need.
    std::vector<std::int64_t> by_tier_;
};

}  // namespace rmgr
