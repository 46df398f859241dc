// How many pilots each site should have. The answer is a target, so asking twice does no harm.
#pragma once

#include "core/sites/site.hpp"
#include "core/state/cluster_state.hpp"

namespace rmgr {

// Tasks with one request that only a lack of room keeps from starting.
struct Backlog {
    Request request;
    const Subqueue* subqueue = nullptr;
    std::int64_t tasks = 0;
    // How long the first has waited. Not set if none of our own machines could ever run it.
    std::optional<Duration> waited;
};

// Those of one user. It stops counting a request's tasks at `most`.
std::vector<Backlog> backlog_of(const ClusterState& cluster, const std::string& user,
                                std::int64_t most);

struct Supply {
    Site site;
    bool open = true;  // neither paused nor backing off
    std::int64_t running = 0;
    std::int64_t idle = 0;  // of those, the ones that hold nothing and could take a waiting task
};

// For each site, how many pilots should be waiting in its queue. A task is shared equally among the
// sites that could still add a pilot for it.
std::vector<std::int64_t> pilots_to_queue(std::span<const Backlog> backlog,
                                          std::span<const Supply> sites);

}  // namespace rmgr
