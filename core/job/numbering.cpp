#include "core/job/numbering.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace rmgr {
namespace {

// Overlapping stepped ranges must be expanded to be sorted, so their size is limited.
constexpr std::int64_t most_expanded_tasks = 100'000;

std::int64_t size_of(const auto& run) {
    return (run.last - run.first) / run.step + 1;
}

Error too_many(std::int64_t count) {
    return {ErrorKind::usage, fmt::format("an array cannot have {} tasks", count),
            fmt::format("the limit is {}", most_tasks)};
}

}  // namespace

Numbering::Numbering(std::int64_t count) : runs_{{1, count}} {
    if (count < 1 || count > most_tasks) throw too_many(count);
}

Numbering::Run Numbering::parse_run(std::string_view text) {
    const auto number = [&](std::string_view digits) {
        digits = trim(digits);
        if (digits.empty() || digits.find_first_not_of("0123456789") != std::string_view::npos) {
            throw Error{ErrorKind::usage,
                        fmt::format("{} is not a range of tasks", in_quotes(text)),
                        text.find('%') != std::string_view::npos
                            ? "give the number after % as --max-running"
                            : "write it like 1-100, 0-100:5 or 1,7,20-30"};
        }
        const std::int64_t value = parse_integer(digits).value_or(highest_task + 1);
        if (value <= highest_task) return value;
        throw Error{ErrorKind::usage,
                    fmt::format("the task number {} is too high", in_quotes(digits)),
                    fmt::format("the highest number is {}, and an array has at most {} tasks",
                                highest_task, most_tasks)};
    };
    const std::size_t colon = text.find(':');
    const std::string_view ends = text.substr(0, colon);
    const std::size_t dash = ends.find('-');
    Run run{number(ends.substr(0, dash)), number(ends.substr(dash + 1)),
            colon == std::string_view::npos ? 1 : number(text.substr(colon + 1))};
    if (run.first > run.last || run.step == 0) {
        throw Error{ErrorKind::usage, fmt::format("the range {} contains no task", in_quotes(text)),
                    "put the lower number first, and make the step at least 1"};
    }
    run.last -= (run.last - run.first) % run.step;
    if (run.first == run.last) run.step = 1;
    return run;
}

std::vector<Numbering::Run> Numbering::merged(const std::vector<Run>& runs) {
    RangeSet numbers;
    std::int64_t expanded = 0;
    for (const Run& run : runs) {
        if (run.step == 1) {
            numbers.add(run.first, run.last);
            continue;
        }
        expanded += size_of(run);
        if (expanded > most_expanded_tasks) {
            throw Error{
                ErrorKind::usage, "the stepped ranges of this array overlap",
                fmt::format("remove the overlap, or use fewer than {} tasks", most_expanded_tasks)};
        }
        RangeSet own;
        for (TaskId number = run.first; number <= run.last; number += run.step) own.add(number);
        numbers.add(own);
    }
    std::vector<Run> apart;
    for (const auto& range : numbers.ranges()) apart.push_back({range.first, range.last});
    return apart;
}

Numbering Numbering::parse(std::string_view text) {
    Numbering numbering;
    std::vector<Run>& runs = numbering.runs_;
    runs.clear();
    for (const std::string_view part : split(text, ',')) runs.push_back(parse_run(part));
    std::ranges::sort(runs, {}, &Run::first);
    const auto overlap = [](const Run& one, const Run& next) { return next.first <= one.last; };
    if (std::ranges::adjacent_find(runs, overlap) != runs.end()) runs = merged(runs);
    Position position = 1;
    for (Run& run : runs) {
        run.position = position;
        position += size_of(run);
    }
    if (numbering.size() > most_tasks) throw too_many(numbering.size());
    return numbering;
}

std::string Numbering::text() const {
    std::string text;
    for (const Run& run : runs_) {
        text += (text.empty() ? "" : ",") + RangeSet{run.first, run.last}.text();
        if (run.step > 1) text += fmt::format(":{}", run.step);
    }
    return text;
}

std::int64_t Numbering::size() const {
    return runs_.back().position + size_of(runs_.back()) - 1;
}

TaskId Numbering::number_at(Position position) const {
    const Run& run = *std::prev(std::ranges::upper_bound(runs_, position, {}, &Run::position));
    return run.first + (position - run.position) * run.step;
}

std::int64_t Numbering::count_up_to(TaskId number) const {
    const auto after = std::ranges::upper_bound(runs_, number, {}, &Run::first);
    if (after == runs_.begin()) return 0;
    const Run& run = *std::prev(after);
    return run.position + (std::min(number, run.last) - run.first) / run.step;
}

std::optional<Position> Numbering::position_of(TaskId number) const {
    const Position position = count_up_to(number);
    if (position == 0 || number_at(position) != number) return std::nullopt;
    return position;
}

RangeSet Numbering::positions_of(TaskId first, TaskId last) const {
    return {count_up_to(std::max<TaskId>(first, 0) - 1) + 1, count_up_to(last)};
}

RangeSet Numbering::positions_like(const RangeSet& positions, const Numbering& other) const {
    if (*this == other) return positions;
    RangeSet like;
    for (const auto& range : positions.ranges()) {
        const TaskId first = other.number_at(range.first);
        const TaskId last = other.number_at(range.last);
        const RangeSet between = positions_of(first, last);
        if (last - first == range.last - range.first) {
            like.add(between);
            continue;
        }
        between.for_each([&](Position position) {
            if (other.position_of(number_at(position))) like.add(position);
        });
    }
    return like;
}

}  // namespace rmgr
