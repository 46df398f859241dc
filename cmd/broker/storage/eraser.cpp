#include "cmd/broker/storage/eraser.hpp"

#include <algorithm>
#include <utility>

namespace rmgr {
namespace {

constexpr std::chrono::milliseconds erase_interval = std::chrono::seconds{1};
// The others are left to the next batch, so that no client waits long.
constexpr std::int64_t max_per_batch = 2000;
constexpr std::int64_t max_at_stop = 100'000;

}  // namespace

void Eraser::erase_due(WallTime now, bool stopping) {
    // The clock may have been set back.
    if (stopping || not_before_ > now + erase_interval) not_before_ = now;
    next_ = store_->next_erasure({});
    may_clear_log_ = now >= not_before_;
    if (!may_clear_log_) {
        if (store_->log_holds_erased()) next_ = not_before_;
        if (next_) next_ = std::max(*next_, not_before_);
        return;
    }
    if (!next_ || *next_ > now) return;
    const std::int64_t limit = stopping ? max_at_stop : max_per_batch;
    if (store_->erase_environments(now, limit) == limit) {
        next_ = now;
        may_clear_log_ = false;
        return;
    }
    // A job that is due and was not erased waits for its notification, after which a batch runs.
    next_ = store_->next_erasure(now + std::chrono::milliseconds{1});
    not_before_ = now + erase_interval;
}

void Eraser::clear_log(WallTime now) {
    if (!std::exchange(may_clear_log_, false) || !store_->log_holds_erased()) return;
    store_->clear_log();
    not_before_ = now + erase_interval;
    if (store_->log_holds_erased()) next_ = not_before_;  // Another process is reading the log.
}

}  // namespace rmgr
