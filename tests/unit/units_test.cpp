#include "core/base/units.hpp"

#include "core/base/text.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {

using namespace std::chrono_literals;

TEST_CASE("sizes are powers of 1024, however they are spelt") {
    CHECK(parse_size("512M") == 512 * mib);
    CHECK(parse_size("1.5G") == 1536 * mib);
    CHECK(parse_size("4gb") == 4 * gib);
    CHECK(parse_size(" 4 GiB ") == 4 * gib);
    CHECK(parse_size("100B") == 100);
    CHECK(parse_size("2T") == 2048 * gib);
}

TEST_CASE("a bad size is refused with a hint") {
    CHECK(error_of([] { parse_size("512"); }) == "the size '512' has no unit; write 512M or 512G");
    for (const char* text :
         {"", "G", "-1G", "1,5G", "1.2.3G", "1X", "1GG", "1e3M", "nanG", "1bb"}) {
        CHECK(error_of([&] { parse_size(text); }) == Mentions{"is not a size; write it like"});
    }
    CHECK(error_of([] { parse_size("99999999999999999999G"); }) == Mentions{"the limit is 1024P"});
}

TEST_CASE("durations") {
    CHECK(parse_duration("90s") == 90s);
    CHECK(parse_duration("2h30m") == 150min);
    CHECK(parse_duration("2H 30M") == 150min);
    CHECK(parse_duration("3d") == 72h);
    CHECK(parse_duration("0.5s") == 500ms);
    CHECK(parse_duration("1s500ms") == 1500ms);
    CHECK(parse_duration("1:30:00") == 90min);
    CHECK(parse_duration("100:00:01") == 100h + 1s);
}

TEST_CASE("an ambiguous or malformed duration is refused with a hint") {
    CHECK(error_of([] { parse_duration("10"); }) == Mentions{"write 10s, 10m or 10h"});
    CHECK(error_of([] { parse_duration("10:00"); }) == Mentions{"write 10h00m or 10m00s"});
    for (const char* text :
         {"", "h", "-1s", "1h30", "5m2h", "1h1h", "1:60:00", "1::0", "1w", "1:2:3:4"}) {
        CHECK(error_of([&] { parse_duration(text); }) == Mentions{"is not a duration"});
    }
    CHECK(error_of([] { parse_duration("999999999999999999d"); }) == Mentions{"too long"});
}

TEST_CASE("what is shown can be typed back, and never overstates") {
    CHECK(format_size(1536 * mib) == "1.5G");
    CHECK(format_size(0) == "0B");
    CHECK(format_size(gib - 1) == "1023M");
    CHECK(format_duration(150min) == "2h30m");
    CHECK(format_duration(1250ms) == "1.2s");
    CHECK(format_duration(59s) == "59s");
    CHECK(format_duration(24h) == "1d");
    for (Bytes size = 1; size < largest_size; size = size * 3 + 1) {
        CHECK(parse_size(format_size(size)) <= size);
    }
}

TEST_CASE("times are UTC to the millisecond") {
    const WallTime time{1'769'868'000'120ms};
    CHECK(format_utc(time) == "2026-01-31T14:00:00.120Z");
    CHECK(parse_utc("2026-01-31T14:00:00.120Z") == time);
    CHECK_FALSE(parse_utc("2026-02-30T14:00:00.120Z"));
    CHECK_FALSE(parse_utc("2026-01-31"));
}

TEST_CASE("users' text cannot drive a terminal") {
    CHECK(printable("a\x1b[2Jb\n") == "a\\x1b[2Jb\\n");
    CHECK(printable("caf\xc3\xa9 \xff") == "caf\xc3\xa9 \\xff");
    CHECK(printable("\xc2\x9b") == "\\xc2\\x9b");
    CHECK(printable("\xed\xa0\x80") == "\\xed\\xa0\\x80");
    CHECK(shell_line(std::vector<std::string>{"echo", "a b", "", "it's", "$HOME", "x\n'"}) ==
          "echo 'a b' '' 'it'\\''s' '$HOME' $'x\\n\\''");
}

TEST_CASE("a typo finds its word, and nonsense finds none") {
    constexpr auto words = name_list("submit", "status", "logs", "queue");
    CHECK(nearest("sumbit", words) == "submit");
    CHECK(nearest("log", words) == "logs");
    CHECK(nearest("QUEUE", words) == "queue");
    CHECK_FALSE(nearest("frobnicate", words));
    CHECK_FALSE(nearest("x", words));
    CHECK_FALSE(nearest("halt", name_list("hold")));
    CHECK_FALSE(nearest("attach", name_list("sbatch")));
    CHECK(nearest("qeueu", words) == "queue");
    CHECK(nearest("prioirtie", name_list("priorities")) == "priorities");
}

}  // namespace rmgr
