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

#include "core/pool/pool.hpp"
#include "core/schedule/caps.hpp"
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
    Holding held;
    std::map<std::string, Holding> held_by_user;
};

struct Shape;

struct Lane {
    Owner owner;
    Queue* queue = nullptr;
    Holding* held_by_user = nullptr;
    // The account's meter and the user's within it. Without an account, both are the user's.
    Meter* outer = nullptr;
    Meter* inner = nullptr;
    std::map<Rank, Shape*> heads;
    std::map<std::pair<Request, Kinship>, std::weak_ptr<Shape>> shapes;
    std::size_t sweep_at = 64;

    [[nodiscard]] Among among() const { return {queue->settings.nodes, &owner}; }
    [[nodiscard]] bool is_preemptible() const { return queue->settings.preempt.has_value(); }
    [[nodiscard]] bool is_adaptive() const { return queue->policy == Policy::adaptive; }
};

// All that decides where and when a task may start.
struct Demand {
    Lane* lane = nullptr;
    Request request;
    Kinship kin;      // only under `adaptive`
    Holding holding;  // as an idle node would grant it
    // It cannot fit, or not until a drain ends or a cap is raised, so it holds nobody up.
    bool parked = false;
};
Demand demand_of(Lane& lane, const Request& request, Kinship kin, const Pool& pool);

struct Shape : Demand, std::enable_shared_from_this<Shape> {
    explicit Shape(Demand demand) : Demand(std::move(demand)) {}

    std::set<Rank> waiting;
    // What is known of its attempts since the broker started.
    std::optional<Duration> last_run;
    std::map<NodeId, std::int64_t> running;
};

class Line {
public:
    explicit Line(Policies policies = {}) : policies_(std::move(policies)) {}
    Line(Line&&) = default;
    Line& operator=(Line&&) = default;
    Line(const Line&) = delete;
    Line& operator=(const Line&) = delete;
    ~Line() = default;

    [[nodiscard]] const Policies& policies() const { return policies_; }
    // Nothing may be charged as running meanwhile, and `refit` must follow.
    void configure(Policies policies);
    // After the pool's capacity or its drains have changed.
    void refit(const Pool& pool);

    Lane& lane_of(const Owner& owner);
    static std::shared_ptr<Shape> shape_of(Lane& lane, const Request& request, Kinship kin,
                                           const Pool& pool);
    // True if such jobs are known to fit; false if they do not, or there are none.
    [[nodiscard]] bool could_start(const Owner& owner, const Request& request) const;

    void enter(Shape& shape, Rank rank);
    bool leave(Shape& shape, Rank rank);  // false if it was not in line
    [[nodiscard]] const std::set<const Lane*>& busy_lanes() const { return busy_lanes_; }

    [[nodiscard]] const std::map<Owner, Lane>& lanes() const { return lanes_; }

    // An account that the config does not name is only a label.
    [[nodiscard]] Payer payer_of(const Owner& owner) const;
    Meter& meter_of(const Payer& payer);
    [[nodiscard]] const std::map<Payer, Meter>& meters() const { return meters_; }

private:
    void configure(const std::string& name, Queue& queue) const;
    void attach_meters(Lane& lane);
    [[nodiscard]] std::int64_t weight_of(const Payer& payer) const;

    Policies policies_;
    std::map<std::string, Queue> queues_;
    std::map<Payer, Meter> meters_;
    std::map<Owner, Lane> lanes_;
    std::set<const Lane*> busy_lanes_;  // those that have a head
};

}  // namespace rmgr
