#include "cmd/broker/storage/eraser.hpp"

#include <algorithm>
#include <utility>

namespace rmgr {
namespace {

constexpr std::chrono::milliseconds rest = std::chrono::seconds{1};
// More are left to the next batch, so that no client waits long.
constexpr std::int64_t most_at_once = 2000;
constexpr std::int64_t most_at_stop = 100'000;

}  // namespace

void Eraser::erase_due(WallTime now, bool stopping) {
    if (stopping || resting_until_ > now + rest) resting_until_ = now;  // the clock may be set back
    next_ = store_->next_erasure({});
    may_clear_log_ = now >= resting_until_;
    if (!may_clear_log_) {
        if (store_->log_holds_erased()) next_ = resting_until_;
        if (next_) next_ = std::max(*next_, resting_until_);
        return;
    }
    if (!next_ || *next_ > now) return;
    const std::int64_t most = stopping ? most_at_stop : most_at_once;
    if (store_->erase_environments(now, most) == most) {
        next_ = now;
        may_clear_log_ = false;
        return;
    }
    // A job that is due and still there waits for its notification, whose end brings a batch.
    next_ = store_->next_erasure(now + std::chrono::milliseconds{1});
    resting_until_ = now + rest;
}

void Eraser::clear_log(WallTime now) {
    if (!std::exchange(may_clear_log_, false) || !store_->log_holds_erased()) return;
    store_->clear_log();
    resting_until_ = now + rest;
    if (store_->log_holds_erased()) next_ = resting_until_;  // another process is reading it
}

}  // namespace rmgr
