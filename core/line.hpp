// The jobs that could start a task now, in order. Jobs with equal requests share a shape, and only
// the first of each shape is looked at, so a pass costs the same however long the line is.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "core/pool.hpp"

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

struct Shape {
    Request request;
    std::set<Rank> waiting;
    bool parked = false;  // it cannot fit, or not until a drain ends, so it holds nobody up
    // What is known of its attempts since the broker started.
    std::optional<Duration> last_run;
    std::map<NodeId, std::int64_t> running;
};

class Line {
public:
    std::shared_ptr<Shape> shape_of(const Request& request, const Pool& pool);
    // After the pool's capacity or its drains have changed.
    void refit(const Pool& pool);

    // True if jobs with this request are known to fit; false if they do not, or there are none.
    [[nodiscard]] bool could_start(const Request& request) const;

    void enter(Shape& shape, Rank rank);
    void leave(Shape& shape, Rank rank);
    [[nodiscard]] const std::map<Rank, Shape*>& heads() const { return heads_; }

private:
    std::map<Request, std::weak_ptr<Shape>> shapes_;
    std::size_t sweep_at_ = 64;
    std::map<Rank, Shape*> heads_;
};

}  // namespace rmgr
