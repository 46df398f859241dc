// Binary search over whole numbers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <ranges>

namespace rmgr {

// Returns the highest value from 1 to `most` that works, or 0. All lower values must work too.
std::int64_t highest(std::int64_t most, const auto& works) {
    const auto values = std::views::iota(std::int64_t{1}, std::max<std::int64_t>(most, 0) + 1);
    return static_cast<std::int64_t>(std::ranges::partition_point(values, works) - values.begin());
}

}  // namespace rmgr
