#include "core/base/range_set.hpp"

#include <algorithm>
#include <iterator>

#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace rmgr {
namespace {

// This is far above any id, and adding one to it cannot overflow.
constexpr std::int64_t largest_member = std::int64_t{1} << 60U;

}  // namespace

std::string RangeSet::text() const {
    std::string text;
    for (const Range& range : ranges_) {
        if (!text.empty()) text += ',';
        text += std::to_string(range.first);
        if (range.last != range.first) text += '-' + std::to_string(range.last);
    }
    return text;
}

std::optional<RangeSet> RangeSet::from_text(std::string_view text) {
    RangeSet set;
    if (text.empty()) return set;
    for (const std::string_view part : split(text, ',')) {
        const std::size_t dash = part.find('-');
        const auto first = parse_integer(part.substr(0, dash));
        const auto last = parse_integer(part.substr(dash + 1));
        if (!first || !last || *first > *last || *last > largest_member) return std::nullopt;
        set.add(*first, *last);
    }
    return set;
}

std::int64_t RangeSet::size() const {
    std::int64_t size = 0;
    for (const Range& range : ranges_) size += range.last - range.first + 1;
    return size;
}

std::optional<RangeSet::Range> RangeSet::from(std::int64_t number) const {
    const auto range = std::ranges::lower_bound(ranges_, number, {}, &Range::last);
    if (range == ranges_.end()) return std::nullopt;
    return Range{std::max(range->first, number), range->last};
}

bool RangeSet::contains(std::int64_t number) const {
    const auto range = from(number);
    return range && range->first == number;
}

RangeSet RangeSet::shared_with(const RangeSet& other) const {
    if (other.ranges_.size() < ranges_.size()) return other.shared_with(*this);
    RangeSet shared;
    for (const Range& range : ranges_) {
        for (auto part = other.from(range.first); part && part->first <= range.last;
             part = other.from(part->last + 1)) {
            shared.ranges_.push_back({part->first, std::min(part->last, range.last)});
        }
    }
    return shared;
}

void RangeSet::add(std::int64_t first, std::int64_t last) {
    if (first > last) return;
    const auto begin = std::ranges::lower_bound(ranges_, first - 1, {}, &Range::last);
    const auto end = std::ranges::upper_bound(ranges_, last + 1, {}, &Range::first);
    if (begin == end) {
        ranges_.insert(begin, {first, last});
        return;
    }
    *begin = {std::min(first, begin->first), std::max(last, std::prev(end)->last)};
    ranges_.erase(std::next(begin), end);
}

void RangeSet::add(const RangeSet& other) {
    if (other.ranges_.size() == 1) {
        add(other.front(), other.ranges_.front().last);
        return;
    }
    std::vector<Range> sorted;
    std::ranges::merge(ranges_, other.ranges_, std::back_inserter(sorted), {}, &Range::first,
                       &Range::first);
    ranges_.clear();
    for (const Range& range : sorted) add(range.first, range.last);
}

std::int64_t RangeSet::remove(Range hole) {
    const auto begin = std::ranges::lower_bound(ranges_, hole.first, {}, &Range::last);
    const auto end = std::ranges::upper_bound(ranges_, hole.last, {}, &Range::first);
    if (begin == end) return 0;
    std::int64_t removed = 0;
    for (auto range = begin; range != end; ++range) {
        removed += std::min(range->last, hole.last) - std::max(range->first, hole.first) + 1;
    }
    const Range after{hole.last + 1, std::prev(end)->last};
    auto kept = begin;
    if (begin->first < hole.first) (kept++)->last = hole.first - 1;
    if (after.first > after.last) {
        ranges_.erase(kept, end);
    } else if (kept == end) {
        ranges_.insert(end, after);
    } else {
        *kept = after;
        ranges_.erase(std::next(kept), end);
    }
    return removed;
}

std::int64_t RangeSet::remove(const RangeSet& other) {
    if (other.ranges_.size() == 1) return remove(other.ranges_.front());
    RangeSet gaps;
    std::int64_t next = 0;
    for (const Range& hole : other.ranges_) {
        gaps.add(next, hole.first - 1);
        next = hole.last + 1;
    }
    gaps.add(next, largest_member);
    const std::int64_t before = size();
    *this = shared_with(gaps);
    return before - size();
}

}  // namespace rmgr
