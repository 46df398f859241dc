// The amounts booked on one node, as a step function of time.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/pool/node.hpp"

namespace rmgr {

class LoadProfile {
public:
    struct Step {
        Duration time;
        Amounts booked;  // It applies until the next step.
    };

    // Each of `releases` is booked from `now` until its time, which is later.
    LoadProfile(Duration now, std::vector<Step> releases);

    void add(Duration begin, Duration end, const Amounts& amounts, std::int64_t sign = 1);

    [[nodiscard]] std::span<const Step> all() const { return steps_; }
    [[nodiscard]] Amounts peak(Duration begin, Duration end) const;
    // Returns the first time from `from` and before `before` at which no more than `most` stays
    // booked for `length`.
    [[nodiscard]] std::optional<Duration> first_room(Duration from, Duration before,
                                                     Duration length, const Amounts& most) const;
    [[nodiscard]] std::optional<Duration> step_after(Duration time) const;

private:
    [[nodiscard]] std::size_t index_at(Duration time) const;
    std::size_t split_at(Duration time);

    std::vector<Step> steps_;
};

}  // namespace rmgr
