// The jobs that could start a task now. Each owner has a lane. In it, jobs with equal requests
// share a shape, and a pass looks only at the first of each, however long the line is.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/policy/caps.hpp"
#include "core/pool/pool.hpp"
#include "core/state/event.hpp"

namespace rmgr {

struct Rank {
    std::int64_t priority = 0;
    JobId job = 0;

    // The lesser goes first.
    auto operator<=>(const Rank& other) const {
        return std::pair{other.priority, job} <=> std::pair{priority, other.job};
    }
    bool operator==(const Rank&) const = default;
};

// A queue that the config no longer names has the default settings.
struct Queue {
    QueueSettings settings;
    Policy policy = Policy::easy;
    std::int64_t promises = 1;  // how many of its waiting tasks are promised a start
    // Under `adaptive`: the first of its jobs that have waited out the ageing, and since when.
    JobId front = 0;
    Duration front_since{};
    CapUsage held;
    std::map<std::string, CapUsage> held_by_user;
};

struct Shape;

struct Subqueue {
    Owner owner;
    Queue* queue = nullptr;
    CapUsage* held_by_user = nullptr;
    // The account's meter and the user's within it. Without an account, both are the user's.
    UsageMeter* outer = nullptr;
    UsageMeter* inner = nullptr;
    std::map<Rank, Shape*> heads;
    std::map<std::pair<Request, SimilarityKey>, std::weak_ptr<Shape>> shapes;
    std::size_t sweep_at = 64;

    [[nodiscard]] NodeFilter node_filter() const { return {queue->settings.nodes, &owner}; }
    [[nodiscard]] bool is_preemptible() const { return queue->settings.preempt.has_value(); }
    [[nodiscard]] bool is_adaptive() const { return queue->policy == Policy::adaptive; }
};

// All that decides where and when a task may start.
struct Demand {
    Subqueue* subqueue = nullptr;
    Request request;
    SimilarityKey similarity;  // only under `adaptive`
    CapUsage cap_usage;        // as an idle node would grant it
    // It cannot fit, or not until a drain ends or a cap is raised, so it holds nobody up.
    bool parked = false;
};
Demand demand_of(Subqueue& subqueue, const Request& request, SimilarityKey similarity,
                 const Pool& pool);

struct Shape : Demand, std::enable_shared_from_this<Shape> {
    explicit Shape(Demand demand) : Demand(std::move(demand)) {}

    std::set<Rank> waiting;
    // What is known of its attempts since the broker started.
    std::optional<Duration> last_run;
    std::map<NodeId, std::int64_t> running;
};

class PendingQueue {
public:
    explicit PendingQueue(Policies policies = {}) : policies_(std::move(policies)) {}
    PendingQueue(PendingQueue&&) = default;
    PendingQueue& operator=(PendingQueue&&) = default;
    PendingQueue(const PendingQueue&) = delete;
    PendingQueue& operator=(const PendingQueue&) = delete;
    ~PendingQueue() = default;

    [[nodiscard]] const Policies& policies() const { return policies_; }
    // Nothing may be charged as running meanwhile, and `refit` must follow.
    void configure(Policies policies);
    // After the pool's capacity or its drains have changed.
    void refit(const Pool& pool);

    Subqueue& subqueue_of(const Owner& owner);
    static std::shared_ptr<Shape> shape_of(Subqueue& subqueue, const Request& request,
                                           SimilarityKey similarity, const Pool& pool);
    // True if such jobs are known to fit; false if they do not, or there are none.
    [[nodiscard]] bool could_start(const Owner& owner, const Request& request) const;

    void enter(Shape& shape, Rank rank);
    bool leave(Shape& shape, Rank rank);  // false if it was not in line
    [[nodiscard]] const std::set<const Subqueue*>& busy_subqueues() const {
        return busy_subqueues_;
    }

    [[nodiscard]] const std::map<Owner, Subqueue>& subqueues() const { return subqueues_; }

    // An account that the config does not name is only a label.
    [[nodiscard]] Association association_of(const Owner& owner) const;
    UsageMeter& meter_of(const Association& association);
    [[nodiscard]] const std::map<Association, UsageMeter>& meters() const { return meters_; }

private:
    void configure(const std::string& name, Queue& queue) const;
    void attach_meters(Subqueue& subqueue);
    [[nodiscard]] std::int64_t weight_of(const Association& association) const;

    Policies policies_;
    std::map<std::string, Queue> queues_;
    std::map<Association, UsageMeter> meters_;
    std::map<Owner, Subqueue> subqueues_;
    std::set<const Subqueue*> busy_subqueues_;  // those that have a head
};

}  // namespace rmgr
