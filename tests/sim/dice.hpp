#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace rmgr::sim {

// Not the standard distributions, whose results differ between libraries.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : random_(seed) {}

    std::int64_t pick(std::int64_t first, std::int64_t last) {
        return first +
               static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(last - first + 1));
    }
    bool one_in(std::int64_t count) { return pick(1, count) == 1; }
    // The container must not be empty.
    auto& element_of(auto& container) {
        return *std::next(container.begin(), pick(0, std::ssize(container) - 1));
    }

private:
    std::mt19937_64 random_;
};

}  // namespace rmgr::sim
