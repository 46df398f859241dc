#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rmgr {

// Numbers (of tasks, jobs or CPUs) as sorted ranges, so that a set's size does not set its cost.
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

    // `1-5,9`, as the kernel writes a list of CPUs, and back.
    [[nodiscard]] std::string text() const;
    static std::optional<RangeSet> from_text(std::string_view text);

    [[nodiscard]] bool empty() const { return ranges_.empty(); }
    [[nodiscard]] std::int64_t size() const;
    [[nodiscard]] std::int64_t front() const { return ranges_.front().first; }
    [[nodiscard]] std::span<const Range> ranges() const { return ranges_; }
    // The rest of the range that holds `number`, or else the next one.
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
    // Returns how many were there.
    std::int64_t remove(const RangeSet& other);

    bool operator==(const RangeSet&) const = default;

private:
    std::int64_t remove(Range hole);

    std::vector<Range> ranges_;  // neither overlapping nor touching
};

}  // namespace rmgr
