#include "core/engine/engine.hpp"
#include "core/why/deadlock.hpp"
#include "core/why/explainer.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

struct FourCpus {
    Engine engine;
    Waits waits;

    FourCpus() {
        engine.describe_node(1, {"box", {4, 8 * gib, 100}});
        engine.node_joined(1, {}, true);
    }
    void schedule() {
        engine.set_waits(waits);
        engine.schedule();
    }
    void submit(JobId id, const Request& request, std::optional<JobId> parent = {}) {
        engine.submit(id, {request}, false);
        if (parent) waits[{*parent}].add(id);
        schedule();
    }
    void finish(JobId id) {
        engine.attempt_ended(1, {id}, {.exit_code = 0});
        schedule();
    }
    void pass(std::chrono::seconds time) {
        const Now now = engine.cluster().now();
        engine.advance({now.wall + time, now.steady + time});
        schedule();
    }
    [[nodiscard]] bool runs(JobId id) const { return engine.cluster().attempts().contains({id}); }
    [[nodiscard]] std::optional<Deadlock> deadlock() const {
        return find_deadlock(engine.cluster(), [](const Shape&) { return false; });
    }
};

}  // namespace

TEST_CASE_FIXTURE(FourCpus, "lent CPUs go to the awaited job, and to no other") {
    submit(1, {.cpus = 4});
    submit(2, {});
    submit(3, {}, 1);
    CHECK(runs(3));
    finish(3);
    CHECK(!runs(2));
}

TEST_CASE_FIXTURE(FourCpus, "a borrower takes no CPUs that are promised to an earlier job") {
    submit(1, {.time_limit = 9h});
    submit(2, {.cpus = 2, .time_limit = 1h});
    submit(3, {.cpus = 3, .time_limit = 1h});
    submit(4, {.cpus = 2, .time_limit = 2h}, 1);
    CHECK(!runs(4));
    CHECK(!Explainer{engine}.explain(4).estimated_start);
    finish(2);
    CHECK(runs(3));
    finish(3);
    CHECK(runs(4));
}

TEST_CASE_FIXTURE(FourCpus, "backfill does not starve a child that is larger than its parent") {
    submit(1, {});
    submit(2, {.time_limit = 1h});
    submit(3, {.cpus = 4}, 1);
    submit(4, {.time_limit = 2h});
    CHECK(!runs(4));
    finish(2);
    CHECK(runs(3));
}

TEST_CASE_FIXTURE(FourCpus, "a borrower keeps out of a maintenance window") {
    const WallTime now = engine.cluster().now().wall;
    Reservation window;
    window.node = 1;
    window.whole = true;
    window.begin = now + 2h;
    window.end = now + 3h;
    engine.reserve(window);
    submit(1, {.cpus = 4, .time_limit = 1h});
    submit(2, {}, 1);
    submit(3, {.time_limit = 10min}, 1);
    CHECK(!runs(2));
    CHECK(runs(3));
}

TEST_CASE_FIXTURE(FourCpus, "of waits that block each other by their memory, one fails") {
    submit(1, {.memory = 3 * gib});
    submit(2, {.memory = 3 * gib});
    submit(3, {.memory = 3 * gib}, 1);
    CHECK(!deadlock());
    submit(4, {.memory = 3 * gib}, 2);
    CHECK(deadlock().value().waiter.job == 2);
    waits.erase({2});
    schedule();
    CHECK(!deadlock());
}

TEST_CASE_FIXTURE(FourCpus, "a job beyond the depth of a pass starts in the next full pass") {
    engine.configure({.scheduler = {.depth = 5}});
    submit(1, {.cpus = 3});
    for (JobId id = 2; id < 10; ++id) submit(id, {.cpus = 2, .time_limit = id * 1h});
    submit(10, {.time_limit = 1h});
    submit(11, {.time_limit = 2h});
    CHECK(engine.next_pass() == engine.cluster().now().steady + 1s);
    CHECK(Explainer{engine}.explain(10).cause == Cause::starting);
    pass(1s);
    CHECK(runs(10));
    CHECK(Explainer{engine}.brief(11).value().text.starts_with("waits for 1 CPU (0 free)"));
}

TEST_CASE_FIXTURE(FourCpus, "why does not say now of a job that may no longer pass") {
    submit(1, {});
    engine.attempt_ended(1, {1}, {.exit_code = 0, .usage = {.run_time = 1s}});
    submit(2, {.cpus = 3, .time_limit = 5h});
    submit(3, {.cpus = 4, .time_limit = 1h});
    pass(11min);
    submit(4, {});
    CHECK(!runs(4));
    CHECK(Explainer{engine}.explain(4).estimated_start > engine.cluster().now().wall + 1h);
}

}  // namespace rmgr
