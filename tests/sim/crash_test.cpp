#include <doctest/doctest.h>

#include "tests/sim/world.hpp"

namespace rmgr::sim {

TEST_CASE("the invariants hold at every step, whatever crashes and when") {
    std::map<EventKind, std::int64_t> seen;
    for (std::uint64_t seed = 1; seed <= 100; ++seed) {
        World world{seed};
        const auto live = [&] {
            for (int step = 0; step < 1000; ++step) {
                world.step();
                world.check_invariants();
            }
            world.drain();
            world.check_outcomes();
        };
        CAPTURE(seed);
        REQUIRE_NOTHROW(live());
        for (const auto& [kind, count] : world.event_counts()) seen[kind] += count;
    }
    for (const std::string_view name : names(EventKind{})) {
        // These take the store, or the broker.
        if (name == "retried" || name == "edited" || name == "notified") continue;
        const EventKind kind = from_name<EventKind>(name).value();
        if (kind >= EventKind::intervened && kind <= EventKind::stopped) continue;
        CAPTURE(std::string{name});
        CHECK(seen[kind] > 0);
    }
}

}  // namespace rmgr::sim
