#include "core/base/range_set.hpp"

#include <random>
#include <set>

#include "tests/unit/support.hpp"

namespace rmgr {

TEST_CASE("a range set behaves like a set of numbers") {
    std::mt19937 random{7};  // NOLINT(cert-msc*, *-generator-seed): repeatable on purpose
    RangeSet set;
    std::set<std::int64_t> model;
    for (int step = 0; step < 2000; ++step) {
        const bool adding = random() % 2 == 0;
        RangeSet other;
        for (int range = 0; range <= step % 3; ++range) {
            const auto first = static_cast<std::int64_t>(random() % 60);
            const auto last = first + static_cast<std::int64_t>(random() % 8);
            other.add({first, last});
            for (std::int64_t task = first; task <= last; ++task) {
                adding ? (void)model.insert(task) : (void)model.erase(task);
            }
        }
        const std::int64_t before = set.size();
        if (adding) set.add(other);
        if (!adding) REQUIRE(set.remove(other) == before - std::ssize(model));

        RangeSet expected;
        for (const std::int64_t task : model) expected.add(RangeSet{task});
        REQUIRE(set.text() == expected.text());
        REQUIRE(set.size() == std::ssize(model));
        REQUIRE(RangeSet::from_text(set.text()) == set);
    }
}

TEST_CASE("a range set's text is its ranges") {
    RangeSet set{1, 10'000'000};
    set.remove(RangeSet{2});
    CHECK(set.text() == "1,3-10000000");
    for (const char* text : {"x", "3-1", "1-2-3", "1,", "-1"})
        CHECK_FALSE(RangeSet::from_text(text));
}

}  // namespace rmgr
