// What the worker is told to run for each kind of chore.
#pragma once

#include <string>

#include "cmd/broker/books.hpp"
#include "cmd/broker/config.hpp"

namespace rmgr {

constexpr TaskId notify_task = -1;
constexpr TaskId pruning_task = -2;
constexpr TaskId removal_task = -3;

inline bool is_chore(const AttemptKey& key) {
    return key.task < 0;
}

inline AttemptKey key_of(const Notification& notification) {
    return {notification.job, notify_task, notification.id};
}

inline AttemptKey key_of(const Removal& removal) {
    return {0, removal_task, removal.id};
}

Launch removal_launch(const Removal& removal, const Books& books, const Instance& instance,
                      const Config& config);
Launch notify_launch(const Notification& notification, Books& books, const Instance& instance,
                     const Config& config);
Launch pruning_launch(WallTime now, const Instance& instance, const Config& config);
std::string pruning_log(const Instance& instance);

}  // namespace rmgr
