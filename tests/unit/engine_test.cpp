#include "core/engine.hpp"

#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

struct OneNode {
    Engine engine;

    OneNode() {
        engine.describe_node(1, "box", {4, 8 * gib, 100});
        engine.node_joined(1, {}, true);
    }
    void submit(JobId id, const Request& request) {
        engine.submit(id, request, RangeSet{sole_task}, false);
        engine.schedule();
    }
    void finish(JobId id) {
        engine.attempt_ended(1, {id}, {.exit_code = 0});
        engine.schedule();
    }
    [[nodiscard]] std::string state(JobId id) const {
        const Job* job = engine.ledger().find(id);
        return job == nullptr ? "ended" : std::string{name_of(job->tasks.counts.state())};
    }
    // Drops what was in flight, as a crash of the worker does.
    std::vector<Order> rejoin(const std::vector<AttemptKey>& known, bool complete) {
        engine.node_left(1);
        engine.take_orders();
        engine.node_joined(1, known, complete);
        return engine.take_orders();
    }
};

}  // namespace

TEST_CASE_FIXTURE(OneNode, "a small job does not pass a large one that came first") {
    submit(1, {.cpus = 3});
    submit(2, {.cpus = 2});
    submit(3, {.cpus = 1});
    CHECK(engine.explain(2) == "waits for 2 CPUs (1 free)");
    CHECK(engine.explain(3) == "waits behind job 2");
    finish(1);
    CHECK(state(2) == "running");
    CHECK(state(3) == "running");
}

TEST_CASE_FIXTURE(OneNode, "memory is booked only when it is asked for") {
    submit(1, {.memory = 8 * gib});
    submit(2, {});
    submit(3, {.memory = gib});
    CHECK(state(2) == "running");
    CHECK(engine.explain(3) == "waits for 1G of memory (0B free)");
}

TEST_CASE_FIXTURE(OneNode, "a held job blocks nobody, and keeps its place") {
    submit(1, {.cpus = 4});
    submit(2, {.cpus = 4});
    submit(3, {.cpus = 4});
    submit(4, {.cpus = 4});
    CHECK(engine.hold(2) == Verdict::changed);
    CHECK(engine.hold(2) == Verdict::unchanged);
    CHECK(engine.hold(1) == Verdict::refused);
    finish(1);
    CHECK(state(3) == "running");
    engine.release(2);
    finish(3);
    CHECK(state(2) == "running");
}

TEST_CASE_FIXTURE(OneNode, "a paused job lends its CPUs, keeps its memory and resumes first") {
    submit(1, {.cpus = 4, .memory = 6 * gib});
    submit(2, {.cpus = 3});
    engine.pause(1);
    engine.schedule();
    CHECK(state(2) == "running");
    CHECK(engine.ledger().pool().nodes().at(1).booked.memory == 6 * gib);

    engine.resume(1);
    submit(3, {.cpus = 1});
    CHECK(state(1) == "paused");
    CHECK(engine.explain(3) == "waits for job 1 to resume");
    finish(2);
    CHECK(state(1) == "running");
    CHECK(state(3) == "pending");
}

TEST_CASE_FIXTURE(OneNode, "a cancelled job holds its CPUs until its processes are gone") {
    submit(1, {.cpus = 4});
    submit(2, {});
    engine.cancel(1);
    engine.schedule();
    CHECK(state(2) == "pending");
    CHECK(engine.explain(1) == "is being cancelled");
    finish(1);
    CHECK(state(2) == "running");
}

TEST_CASE_FIXTURE(OneNode, "a job that no longer fits names the cause and steps aside") {
    submit(1, {.cpus = 4});
    submit(2, {.memory = 8 * gib});
    submit(3, {});
    engine.describe_node(1, "box", {4, 8 * gib - 8 * mib, 100});
    finish(1);
    CHECK(engine.explain(2) == "the job needs 8G of memory, and this machine has 7.9G");
    CHECK(state(3) == "running");
    engine.describe_node(1, "box", {4, 8 * gib, 100});
    engine.schedule();
    CHECK(state(2) == "running");
}

TEST_CASE_FIXTURE(OneNode,
                  "a launch that never arrived is ordered again, and one that did is not") {
    submit(1, {});
    submit(2, {});
    const auto orders = rejoin({{1}}, true);
    REQUIRE(orders.size() == 2);
    CHECK(orders[0].kind == Order::Kind::wish);
    CHECK(orders[1].kind == Order::Kind::launch);
    CHECK(orders[1].key.job == 2);
}

TEST_CASE_FIXTURE(OneNode, "after a reboot an attempt that the node cannot account for is lost") {
    submit(1, {});
    CHECK(rejoin({}, false).empty());
    CHECK(engine.take_transitions().back().event.result.reason == Reason::lost);
    CHECK(state(1) == "ended");
}

TEST_CASE_FIXTURE(OneNode, "a signal waits for a worker that is down") {
    submit(1, {});
    engine.take_orders();
    engine.node_left(1);
    engine.signal(1, 10, false);
    CHECK(engine.take_orders().empty());
    engine.node_joined(1, std::vector<AttemptKey>{{1}}, true);
    CHECK(engine.take_orders().back().signal == 10);
}

}  // namespace rmgr
