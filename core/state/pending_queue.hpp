// The pending queue holds the jobs that could start a task now. Each owner has a subqueue, in which
// jobs with equal requests share a shape. A pass looks only at the first job of each shape, so its
// cost does not grow with the number of equal jobs.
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

    // The lesser rank goes first.
    auto operator<=>(const Rank& other) const {
        return std::pair{other.priority, job} <=> std::pair{priority, other.job};
    }
    bool operator==(const Rank&) const = default;
};

// A queue that the config no longer names has the default settings.
struct Queue {
    QueueSettings settings;
    Policy policy = Policy::easy;
    std::int64_t promises = 1;  // This many waiting tasks get a promised start.
    // Under `adaptive`, `front` is the first job that has waited for longer than `ageing`.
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
    // `outer` is the account's meter and `inner` the user's. Without an account, both are the
    // user's.
    UsageMeter* outer = nullptr;
    UsageMeter* inner = nullptr;
    std::map<Rank, Shape*> heads;
    std::map<std::pair<Request, SimilarityKey>, std::weak_ptr<Shape>> shapes;
    std::size_t sweep_at = 64;

    [[nodiscard]] NodeFilter node_filter() const { return {queue->settings.nodes, &owner}; }
    [[nodiscard]] bool is_preemptible() const { return queue->settings.preempt.has_value(); }
    [[nodiscard]] bool is_adaptive() const { return queue->policy == Policy::adaptive; }
};

// Holds everything that decides where and when a task may start.
struct Demand {
    Subqueue* subqueue = nullptr;
    Request request;
    SimilarityKey similarity;  // Only the policy `adaptive` sets it.
    CapUsage cap_usage;        // This assumes the share that an idle node would grant.
    // A parked demand cannot fit until nodes, drains or caps change, so it blocks no other job.
    bool parked = false;
};
Demand demand_of(Subqueue& subqueue, const Request& request, SimilarityKey similarity,
                 const Pool& pool);

struct Shape : Demand, std::enable_shared_from_this<Shape> {
    explicit Shape(Demand demand) : Demand(std::move(demand)) {}

    std::set<Rank> waiting;
    // These two describe the shape's attempts since the broker started.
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
    // The caller must first remove all running charges, and must call `refit` afterwards.
    void configure(Policies policies);
    // Decides again which shapes are parked. Call it after the pool's nodes or drains have changed.
    void refit(const Pool& pool);

    Subqueue& subqueue_of(const Owner& owner);
    static std::shared_ptr<Shape> shape_of(Subqueue& subqueue, const Request& request,
                                           SimilarityKey similarity, const Pool& pool);
    // Returns true only if such jobs exist already and are known to fit.
    [[nodiscard]] bool could_start(const Owner& owner, const Request& request) const;

    void enter(Shape& shape, Rank rank);
    bool leave(Shape& shape, Rank rank);  // Returns false if the job was not queued.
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
    std::set<const Subqueue*> busy_subqueues_;  // These have at least one head.
};

}  // namespace rmgr
