#include "cmd/api/options/time_values.hpp"

#include <cstdlib>
#include <ctime>

#include "exec/system/system.hpp"
#include "tests/unit/support.hpp"

namespace rmgr::cli {
namespace {

// Noon in central Europe, on the day before the clocks go forward.
// NOLINTBEGIN(concurrency-mt-unsafe): one thread
std::string begin(std::string_view text) {
    const auto zone = variable("TZ");
    ::setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    std::string time;
    const std::string problem = error_of([&] {
        time = format_utc(parse_begin(text, parse_utc("2026-03-28T11:00:00.000Z").value()));
    });
    zone ? ::setenv("TZ", zone->c_str(), 1) : ::unsetenv("TZ");
    ::tzset();
    return time + problem;
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_CASE("--begin counts a delay from now") {
    CHECK(begin("now") == "2026-03-28T11:00:00.000Z");
    for (const char* text : {"90m", "+90m", "now+1h30m", "+1:30:00"}) {
        CHECK(begin(text) == "2026-03-28T12:30:00.000Z");
    }
    CHECK(begin("1d") == "2026-03-29T11:00:00.000Z");
}

TEST_CASE("--begin goes by the calendar across a change of the clocks") {
    for (const char* text : {"18:00", "6pm", "6:00 PM", "today 18:00:00"}) {
        CHECK(begin(text) == "2026-03-28T17:00:00.000Z");
    }
    for (const char* text : {"08:00", "Tomorrow 8:00", "2026-03-29T08:00", "2026-03-29 08:00:00"}) {
        CHECK(begin(text) == "2026-03-29T06:00:00.000Z");
    }
    CHECK(begin("12:00") == "2026-03-29T10:00:00.000Z");
    CHECK(begin("tomorrow") == "2026-03-28T23:00:00.000Z");
    CHECK(begin("2026-07-01") == "2026-06-30T22:00:00.000Z");
}

TEST_CASE("--begin takes the next such day of the week") {
    CHECK(begin("sat 18:00") == "2026-03-28T17:00:00.000Z");
    CHECK(begin("Saturday 8am") == "2026-04-04T06:00:00.000Z");
    CHECK(begin("monday") == "2026-03-29T22:00:00.000Z");
}

TEST_CASE("--begin takes a zone, as in our own JSON") {
    CHECK(begin("2026-01-31T14:00:00.120Z") == "2026-01-31T14:00:00.120Z");
    CHECK(begin("2026-01-31T14:00-05:30") == "2026-01-31T19:30:00.000Z");
    CHECK(begin("2026-01-31 14:00 UTC") == "2026-01-31T14:00:00.000Z");
}

TEST_CASE("--begin refuses what it would have to guess") {
    for (const char* text :
         {"10", "25:00", "2026-02-30", "26-01-31", "01/02/2026", "18:00 CET", "soon"}) {
        CHECK(begin(text) == Mentions{"is not a time; write it like 10m"});
    }
}

}  // namespace
}  // namespace rmgr::cli
