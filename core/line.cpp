#include "core/line.hpp"

namespace rmgr {

std::shared_ptr<Shape> Line::shape_of(const Request& request, const Pool& pool) {
    if (shapes_.size() >= sweep_at_) {
        std::erase_if(shapes_, [](const auto& entry) { return entry.second.expired(); });
        sweep_at_ = 2 * shapes_.size() + 64;
    }
    std::weak_ptr<Shape>& known = shapes_[request];
    auto shape = known.lock();
    if (!shape) {
        known = shape = std::make_shared<Shape>(
            Shape{.request = request, .parked = !pool.place_when_idle(request, true)});
    }
    return shape;
}

void Line::refit(const Pool& pool) {
    heads_.clear();
    for (const auto& [request, known] : shapes_) {
        const auto shape = known.lock();
        if (!shape) continue;
        shape->parked = !pool.place_when_idle(request, true);
        if (!shape->parked && !shape->waiting.empty())
            heads_.emplace(*shape->waiting.begin(), shape.get());
    }
}

bool Line::could_start(const Request& request) const {
    const auto known = shapes_.find(request);
    const auto shape = known == shapes_.end() ? nullptr : known->second.lock();
    return shape && !shape->parked;
}

void Line::enter(Shape& shape, Rank rank) {
    const auto entry = shape.waiting.emplace_hint(shape.waiting.end(), rank);
    if (shape.parked || entry != shape.waiting.begin()) return;
    if (shape.waiting.size() > 1) heads_.erase(*std::next(entry));
    heads_.emplace(rank, &shape);
}

void Line::leave(Shape& shape, Rank rank) {
    if (shape.waiting.erase(rank) == 0 || heads_.erase(rank) == 0 || shape.waiting.empty()) return;
    heads_.emplace(*shape.waiting.begin(), &shape);
}

}  // namespace rmgr
