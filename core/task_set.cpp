#include "core/task_set.hpp"

#include <algorithm>
#include <iterator>

#include "core/text.hpp"

namespace rmgr {

std::string TaskSet::text() const {
    std::string text;
    for (const Range& range : ranges_) {
        if (!text.empty()) text += ',';
        text += std::to_string(range.first);
        if (range.last != range.first) text += '-' + std::to_string(range.last);
    }
    return text;
}

std::optional<TaskSet> TaskSet::from_text(std::string_view text) {
    TaskSet set;
    if (text.empty()) return set;
    for (const std::string_view part : split(text, ',')) {
        const auto ends = split(part, '-');
        const auto first = parse_integer(ends.front());
        const auto last = parse_integer(ends.back());
        if (ends.size() > 2 || !first || !last || *first > *last) return std::nullopt;
        if (!set.empty() && *first - 1 <= set.ranges_.back().last) return std::nullopt;
        set.ranges_.push_back({*first, *last});
    }
    return set;
}

std::int64_t TaskSet::size() const {
    std::int64_t size = 0;
    for (const Range& range : ranges_) size += range.last - range.first + 1;
    return size;
}

void TaskSet::add(const TaskSet& other) {
    std::vector<Range> sorted;
    std::ranges::merge(ranges_, other.ranges_, std::back_inserter(sorted), {}, &Range::first,
                       &Range::first);
    ranges_.clear();
    for (const Range& range : sorted) {
        if (!ranges_.empty() && range.first - 1 <= ranges_.back().last) {
            ranges_.back().last = std::max(ranges_.back().last, range.last);
        } else {
            ranges_.push_back(range);
        }
    }
}

void TaskSet::remove(const TaskSet& other) {
    std::vector<Range> kept;
    auto hole = other.ranges_.begin();
    for (Range range : ranges_) {
        while (hole != other.ranges_.end() && hole->first <= range.last) {
            if (hole->first > range.first) kept.push_back({range.first, hole->first - 1});
            range.first = std::max(range.first, hole->last + 1);
            if (hole->last > range.last) break;  // it may reach into the next range too
            ++hole;
        }
        if (range.first <= range.last) kept.push_back(range);
    }
    ranges_ = std::move(kept);
}

}  // namespace rmgr
