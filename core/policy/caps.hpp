// A cap is the most that a queue, or one user in it, may hold at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/policy/settings.hpp"

namespace rmgr {

// A paused task counts in full, because otherwise pausing would be a way around a cap.
struct CapUsage {
    std::int64_t cpus = 0;
    std::int64_t gpus = 0;
    std::int64_t running = 0;

    void add(const CapUsage& more, std::int64_t sign = 1);
};

enum class CapKind : std::uint8_t { cpus, gpus, running };

struct Cap {
    CapKind kind = CapKind::cpus;
    bool per_user = false;
    std::int64_t limit = 0;
};

// Returns the first cap that `wanted` would exceed, on top of what the queue and the user hold.
std::optional<Cap> broken_cap(const QueueSettings& queue, const CapUsage& wanted, CapUsage of_queue,
                              CapUsage of_user);
// Returns text such as `the limit of 2 GPUs for each user in queue short`.
std::string cap_text(const Cap& cap, std::string_view queue);

}  // namespace rmgr
