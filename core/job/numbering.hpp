// The task numbers of an array, such as `1-100:2,200`. Users and attempts identify a task by its
// number. Sets of tasks use its position, counted from 1, so that a stepped array is a single
// range.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/range_set.hpp"

namespace rmgr {

using TaskId = std::int64_t;
using Position = std::int64_t;

constexpr std::int64_t most_tasks = 100'000'000;
constexpr TaskId highest_task = 999'999'999;

class Numbering {
public:
    Numbering() : Numbering(1) {}
    // Numbers the tasks from 1 to `count`.
    explicit Numbering(std::int64_t count);
    // Ranges may come in any order, and a repeated number counts once. Throws a usage error.
    static Numbering parse(std::string_view text);
    [[nodiscard]] std::string text() const;

    [[nodiscard]] std::int64_t size() const;
    [[nodiscard]] RangeSet all() const { return {1, size()}; }
    [[nodiscard]] TaskId number_at(Position position) const;
    [[nodiscard]] std::optional<Position> position_of(TaskId number) const;
    // Returns the positions of the tasks with numbers from `first` to `last`.
    [[nodiscard]] RangeSet positions_of(TaskId first, TaskId last) const;
    // Translates positions in `other` to the positions here that have the same task numbers.
    [[nodiscard]] RangeSet positions_like(const RangeSet& positions, const Numbering& other) const;

    bool operator==(const Numbering&) const = default;

private:
    struct Run {
        TaskId first = 1;
        TaskId last = 1;
        std::int64_t step = 1;
        Position position = 1;  // This is the position of `first`.
        bool operator==(const Run&) const = default;
    };
    static Run parse_run(std::string_view text);
    static std::vector<Run> merged(const std::vector<Run>& runs);
    [[nodiscard]] std::int64_t count_up_to(TaskId number) const;

    std::vector<Run> runs_;  // The runs are sorted, and do not overlap.
};

}  // namespace rmgr
