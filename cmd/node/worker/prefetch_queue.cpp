#include "cmd/node/worker/prefetch_queue.hpp"

#include <algorithm>
#include <utility>

namespace rmgr {
namespace {

constexpr Duration timeout = std::chrono::milliseconds{250};

}  // namespace

PrefetchQueue::PrefetchQueue(Loop& loop, Callback stalled) : stall_(loop, std::move(stalled)) {}

void PrefetchQueue::add(PackedLaunch launch) {
    if (by_slot_.empty()) stall_.start(timeout);
    std::deque<PackedLaunch>& waiting = by_slot_[launch.order.launch.slot];
    waiting.push_back(std::move(launch));
}

void PrefetchQueue::remove(const AttemptKey& key) {
    const auto is_it = [&](const PackedLaunch& each) { return each.order.launch.key == key; };
    for (auto& [slot, waiting] : by_slot_) {
        const auto found = std::ranges::find_if(waiting, is_it);
        if (found == waiting.end()) continue;
        waiting.erase(found);
        restart_timer();
        return;
    }
}

std::optional<PackedLaunch> PrefetchQueue::take_next(const std::string& slot) {
    const auto found = by_slot_.find(slot);
    if (found == by_slot_.end()) return std::nullopt;
    PackedLaunch next = std::move(found->second.front());
    found->second.pop_front();
    restart_timer();
    return next;
}

std::vector<AttemptKey> PrefetchQueue::take_all() {
    std::vector<AttemptKey> keys;
    for (const auto& [slot, waiting] : by_slot_) {
        for (const PackedLaunch& each : waiting) keys.push_back(each.order.launch.key);
    }
    by_slot_.clear();
    stall_.stop();
    return keys;
}

std::size_t PrefetchQueue::waiting_for(const std::string& slot) const {
    const auto found = by_slot_.find(slot);
    return found == by_slot_.end() ? 0 : found->second.size();
}

void PrefetchQueue::restart_timer() {
    std::erase_if(by_slot_, [](const auto& slot) { return slot.second.empty(); });
    if (by_slot_.empty()) {
        stall_.stop();
    } else {
        stall_.start(timeout);
    }
}

}  // namespace rmgr
