// Holds prefetched launches until an attempt with the same slot ends. They are not journaled.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cmd/io/loop.hpp"
#include "core/messages/packed_launch.hpp"

namespace rmgr {

class PrefetchQueue {
public:
    // `stalled` is called when launches are waiting and none has started for a while.
    PrefetchQueue(Loop& loop, Callback stalled);

    void add(PackedLaunch launch);
    void remove(const AttemptKey& key);
    std::optional<PackedLaunch> take_next(const std::string& slot);
    std::vector<AttemptKey> take_all();
    [[nodiscard]] std::size_t waiting_for(const std::string& slot) const;

private:
    void restart_timer();

    std::map<std::string, std::deque<PackedLaunch>> by_slot_;  // no queue is empty
    Timer stall_;
};

}  // namespace rmgr
