// A set of task, job or CPU numbers. It is stored as sorted ranges, so a large set costs no more
// than a small one.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

class RangeSet {
public:
    struct Range {
        std::int64_t first;
        std::int64_t last;
        bool operator==(const Range&) const = default;
    };

    RangeSet() = default;
    RangeSet(std::int64_t first, std::int64_t last) { add(first, last); }
    explicit RangeSet(std::int64_t number) : RangeSet(number, number) {}

    // The text has the kernel's format for lists of CPUs, such as `1-5,9`.
    [[nodiscard]] std::string text() const;
    static std::optional<RangeSet> from_text(std::string_view text);

    [[nodiscard]] bool empty() const { return ranges_.empty(); }
    [[nodiscard]] std::int64_t size() const;
    [[nodiscard]] std::int64_t front() const { return ranges_.front().first; }
    [[nodiscard]] std::span<const Range> ranges() const { return ranges_; }
    // Returns the first range of members that are at least `number`.
    [[nodiscard]] std::optional<Range> from(std::int64_t number) const;
    [[nodiscard]] bool contains(std::int64_t number) const;
    [[nodiscard]] RangeSet shared_with(const RangeSet& other) const;
    void for_each(const auto& visit) const {
        for (const Range& range : ranges_) {
            for (std::int64_t number = range.first; number <= range.last; ++number) visit(number);
        }
    }

    void add(std::int64_t first, std::int64_t last);
    void add(std::int64_t number) { add(number, number); }
    void add(const RangeSet& other);
    // Returns how many members were removed.
    std::int64_t remove(const RangeSet& other);

    bool operator==(const RangeSet&) const = default;

private:
    std::int64_t remove(Range hole);

    std::vector<Range> ranges_;  // The ranges neither overlap nor touch.
};

}  // namespace rmgr
