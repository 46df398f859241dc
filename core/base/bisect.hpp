#pragma once

#include <algorithm>
#include <cstdint>
#include <ranges>

namespace rmgr {

// The highest value up to `most` that works, given that all below it do; or 0.
std::int64_t highest(std::int64_t most, const auto& works) {
    const auto values = std::views::iota(std::int64_t{1}, std::max<std::int64_t>(most, 0) + 1);
    return static_cast<std::int64_t>(std::ranges::partition_point(values, works) - values.begin());
}

}  // namespace rmgr
