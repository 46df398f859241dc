// What the worker is told to run for each kind of chore.
#pragma once

#include <string>

#include "cmd/broker/nodes/roster.hpp"
#include "core/config/config.hpp"
#include "core/launch/launch.hpp"
#include "core/messages/pilots.hpp"

namespace rmgr {

constexpr TaskId notify_task = -1;
constexpr TaskId pruning_task = -2;
constexpr TaskId removal_task = -3;
constexpr TaskId courier_task = -4;
constexpr TaskId factory_task = -5;

inline AttemptKey key_of(const Notification& notification) {
    return {notification.job, notify_task, notification.id};
}

inline AttemptKey key_of(const Removal& removal) {
    return {0, removal_task, removal.id};
}

// Each is for the node of `post`.
Launch removal_launch(const Removal& removal, const Post& post, const Config& config);
Launch notify_launch(const Notification& notification, Books& books, const Post& post,
                     const Instance& instance, const Config& config);
Launch courier_launch(const AttemptKey& key, const std::string& user, const Post& post,
                      const Config& config);
Launch factory_launch(const AttemptKey& key, const std::string& user, const Round& round,
                      const Post& post, const Config& config);
Launch pruning_launch(WallTime now, const Post& post, const Instance& instance,
                      const Config& config);
std::string pruning_log(const Instance& instance);

}  // namespace rmgr
