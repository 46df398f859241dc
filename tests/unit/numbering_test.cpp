#include "core/job/numbering.hpp"

#include "tests/unit/support.hpp"

namespace rmgr {

TEST_CASE("task numbers and positions map to each other") {
    const Numbering numbering = Numbering::parse("200, 1-10:2");
    CHECK(numbering.text() == "1-9:2,200");
    CHECK(numbering.size() == 6);
    CHECK(numbering.number_at(3) == 5);
    CHECK(numbering.position_of(200) == 6);
    CHECK_FALSE(numbering.position_of(4));
    CHECK_FALSE(numbering.position_of(0));
    CHECK(numbering.positions_of(2, 199) == RangeSet{2, 5});
    CHECK(numbering.positions_of(10, 199).empty());
    CHECK(Numbering{10}.positions_like(numbering.all(), numbering).text() == "1,3,5,7,9");
}

TEST_CASE("a number given twice counts once") {
    CHECK(Numbering::parse("1-10,5,8-12").text() == "1-12");
    CHECK(Numbering::parse("0-9:2,1-9:2").text() == "0-9");
}

TEST_CASE("a large array is cheap, and one past the limit is refused") {
    CHECK(Numbering::parse("1-200000000:2").size() == most_tasks);
    CHECK(error_of([] { Numbering::parse("0-100000000"); }) == Mentions{"the limit is 100000000"});
    CHECK(error_of([] { Numbering::parse("1-99999999999999999999999"); }) == Mentions{"too high"});
    CHECK(error_of([] { Numbering::parse("5-1"); }) == Mentions{"contains no task"});
    for (const char* text : {"", "1-", "-1", "a", "1,,2", "1-5:", "1..5"}) {
        CHECK(error_of([&] { Numbering::parse(text); }) == Mentions{"is not a range of tasks"});
    }
}

}  // namespace rmgr
