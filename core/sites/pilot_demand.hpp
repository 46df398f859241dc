// Computes how many pilots each site should have. The answer is a target, so repeating it is
// harmless.
#pragma once

#include "core/sites/site.hpp"
#include "core/state/cluster_state.hpp"

namespace rmgr {

// A backlog is a number of tasks with the same request that wait only for resources.
struct Backlog {
    Request request;
    const Subqueue* subqueue = nullptr;
    std::int64_t tasks = 0;
    // The first task has waited this long. It is not set if none of our own machines could run it.
    std::optional<Duration> waited;
};

// Returns the backlogs of one user. It counts at most `most` tasks for each request.
std::vector<Backlog> backlog_of(const ClusterState& cluster, const std::string& user,
                                std::int64_t most);

struct Supply {
    Site site;
    bool open = true;  // The site is neither paused nor waiting after a failure.
    std::int64_t running = 0;
    std::int64_t idle = 0;  // This many running pilots are empty, and could run a waiting task.
};

// Returns how many pilots should be waiting in the queue of each site. A task is divided equally
// among the sites that could still add a pilot for it.
std::vector<std::int64_t> pilots_to_queue(std::span<const Backlog> backlog,
                                          std::span<const Supply> sites);

}  // namespace rmgr
