#include "core/engine/engine.hpp"

#include "core/why/explainer.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

const Result success{.exit_code = 0};
constexpr Duration moment = 10ms;
const Result brief{.exit_code = 0, .usage = {.run_time = moment}};
const Result failure{.state = JobState::failed, .reason = Reason::exit, .exit_code = 1};

struct OneNode {
    Engine engine{ClusterState{{}, {.scheduler = {.policy = Policy::fcfs}}}};

    OneNode() {
        engine.describe_node(1, {"box", {4, 8 * gib, 100}});
        engine.node_joined(1, {}, true);
    }
    void submit(JobId id, const Request& request, const Rules& rules = {}, std::int64_t tasks = 1) {
        engine.submit(id,
                      {request, rules, tasks > 1 ? std::optional{Numbering{tasks}} : std::nullopt},
                      false);
        engine.schedule();
    }
    void finish(JobId id) {
        engine.attempt_ended(1, {id}, {.exit_code = 0});
        engine.schedule();
    }
    void end(const AttemptKey& key, const Result& result,
             const std::optional<AttemptKey>& next = {}) {
        engine.attempt_ended(1, key, result, next);
        engine.schedule();
    }
    void pass(Duration wall, Duration steady) {
        const Now now = engine.cluster().now();
        engine.advance(
            {now.wall + std::chrono::floor<WallTime::duration>(wall), now.steady + steady});
        engine.schedule();
    }
    [[nodiscard]] const TaskCounts& counts(JobId id) const {
        return engine.cluster().jobs().at(id).tasks.counts;
    }
    [[nodiscard]] std::string explain(JobId id) const {
        return Explainer{engine}.brief(id).value_or(WaitReason{}).text;
    }
    void give_back() {
        for (const AttemptKey& key : std::vector{engine.cluster().prefetched()})
            engine.attempt_returned(key);
        engine.schedule();
    }
    [[nodiscard]] std::string state(JobId id) const {
        const Job* job = engine.cluster().find(id);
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
    CHECK(explain(2) == "waits for 2 CPUs (1 free)");
    CHECK(explain(3) == "waits behind job 2");
    finish(1);
    CHECK(state(2) == "running");
    CHECK(state(3) == "running");
}

TEST_CASE_FIXTURE(OneNode, "memory is booked only when it is asked for") {
    submit(1, {.memory = 8 * gib});
    submit(2, {});
    submit(3, {.memory = gib});
    CHECK(state(2) == "running");
    CHECK(explain(3) == "waits for 1G of memory (0B free)");
}

TEST_CASE_FIXTURE(OneNode, "a held job blocks nobody, and keeps its place") {
    submit(1, {.cpus = 4});
    submit(2, {.cpus = 4});
    submit(3, {.cpus = 4});
    submit(4, {.cpus = 4});
    CHECK(engine.hold({2}) == ChangeResult::changed);
    CHECK(engine.hold({2}) == ChangeResult::unchanged);
    CHECK(engine.hold({1}) == ChangeResult::refused);
    finish(1);
    CHECK(state(3) == "running");
    engine.release({2});
    finish(3);
    CHECK(state(2) == "running");
}

TEST_CASE_FIXTURE(OneNode, "a paused job lends its CPUs, keeps its memory and resumes first") {
    submit(1, {.cpus = 4, .memory = 6 * gib});
    submit(2, {.cpus = 3});
    engine.pause({1});
    engine.schedule();
    CHECK(state(2) == "running");
    CHECK(engine.cluster().pool().nodes().at(1).load.amounts.memory == 6 * gib);

    engine.resume({1});
    submit(3, {.cpus = 1});
    CHECK(state(1) == "paused");
    CHECK(explain(3) == "waits for job 1 to resume");
    finish(2);
    CHECK(state(1) == "running");
    CHECK(state(3) == "pending");
}

TEST_CASE_FIXTURE(OneNode, "a job that waits to resume holds up only its own node") {
    submit(1, {.cpus = 4});
    submit(2, {.cpus = 3});
    engine.pause({1});
    engine.schedule();
    engine.describe_node(2, {"other", {2, 8 * gib, 100}});
    engine.node_joined(2, {}, true);
    submit(3, {.cpus = 2});
    engine.pause({3});
    engine.resume({1});
    engine.resume({3});
    engine.schedule();
    CHECK(state(1) == "paused");
    CHECK(state(3) == "running");

    submit(4, {.cpus = 1});
    CHECK(explain(4) == "waits for job 1 to resume");
    engine.attempt_ended(2, {3}, success);
    engine.schedule();
    CHECK(state(4) == "running");
    CHECK(engine.cluster().pool().nodes().at(1).load.amounts.cpus == 3);
    finish(2);
    CHECK(state(1) == "running");
}

TEST_CASE_FIXTURE(OneNode, "a cancelled job holds its CPUs until its processes are gone") {
    submit(1, {.cpus = 4});
    submit(2, {});
    engine.cancel({1});
    engine.schedule();
    CHECK(state(2) == "pending");
    CHECK(explain(1) == "is being cancelled");
    finish(1);
    CHECK(state(2) == "running");
}

TEST_CASE_FIXTURE(OneNode, "a job that no longer fits names the cause and steps aside") {
    submit(1, {.cpus = 4});
    submit(2, {.memory = 8 * gib});
    submit(3, {});
    engine.describe_node(1, {"box", {4, 8 * gib - 8 * mib, 100}});
    finish(1);
    CHECK(explain(2) == "the job needs 8G of memory, and this machine has 7.9G");
    CHECK(state(3) == "running");
    engine.describe_node(1, {"box", {4, 8 * gib, 100}});
    engine.schedule();
    CHECK(state(2) == "running");
}

TEST_CASE_FIXTURE(OneNode,
                  "a launch that never arrived is ordered again, and one that did is not") {
    submit(1, {});
    submit(2, {});
    const auto orders = rejoin({{1}}, true);
    REQUIRE(orders.size() == 2);
    CHECK(orders[0].kind == Order::Kind::desired_state);
    CHECK(orders[1].kind == Order::Kind::launch);
    CHECK(orders[1].key.job == 2);
}

TEST_CASE_FIXTURE(OneNode, "after a reboot an attempt that the node cannot account for is lost") {
    submit(1, {});
    const std::vector<Order> orders = rejoin({}, false);
    REQUIRE(orders.size() == 1);
    CHECK(orders[0].kind == Order::Kind::forget);
    CHECK(engine.take_transitions().back().event.result->reason == Reason::lost);
    CHECK(state(1) == "ended");
}

TEST_CASE_FIXTURE(OneNode, "a signal waits for a worker that is down") {
    submit(1, {});
    engine.take_orders();
    engine.node_left(1);
    engine.signal({1}, 10, SignalReach::first);
    CHECK(engine.take_orders().empty());
    engine.node_joined(1, std::vector<AttemptKey>{{1}}, true);
    CHECK(engine.take_orders().back().signal == 10);
}

TEST_CASE_FIXTURE(OneNode, "a job that waits for a licence holds up only those that want one too") {
    engine.set_pool_counts({{"licence", 2}});
    submit(1, {.use = {{"licence", 1}}});
    submit(2, {.use = {{"licence", 2}}});
    submit(3, {.use = {{"licence", 1}}});
    submit(4, {});
    CHECK(explain(2) == "waits for licence");
    CHECK(explain(3) == "waits behind job 2");
    CHECK(state(4) == "running");
}

TEST_CASE_FIXTURE(OneNode, "priority goes before age, and --max-running lets others by") {
    submit(1, {}, {.max_running = 2}, 10);
    submit(2, {.cpus = 2});
    submit(3, {.cpus = 2});
    submit(4, {.cpus = 2}, {.priority = 1});
    CHECK(counts(1).running == 2);
    finish(2);
    CHECK(state(4) == "running");
    CHECK(state(3) == "pending");
}

TEST_CASE_FIXTURE(OneNode,
                  "a wait and its remedy each have a type, so no caller reads their text") {
    submit(1, {}, {.max_running = 1}, 10);
    submit(2, {}, {.dependencies = {{.job = 1}}});
    submit(3, {});
    submit(4, {.cpus = 4});
    submit(5, {});
    engine.cancel({3});
    engine.hold({2});
    CHECK(Explainer{engine}.brief(1).value().cause == Cause::max_running);
    CHECK(Explainer{engine}.brief(3).value().cause == Cause::cancelling);
    CHECK(Explainer{engine}.explain(2).remedies.at(0).kind == Remedy::Kind::release_or_resume);
    CHECK(Explainer{engine}.explain(5).remedies.back().kind == Remedy::Kind::raise_priority);
    engine.release({2});
    CHECK(Explainer{engine}.brief(2).value().cause == Cause::dependency);
    engine.drain(1, {.whole = true});
    CHECK(Explainer{engine}.explain(5).remedies.at(0).kind == Remedy::Kind::undrain);
}

TEST_CASE_FIXTURE(OneNode,
                  "a back-off doubles on the steady clock, and --begin uses the wall clock") {
    submit(1, {}, {.retries = 2});
    submit(2, {}, {.begin = WallTime{24h}});
    end({1, 1, 1}, failure);
    pass(30 * 24h, 999ms);
    CHECK(state(1) == "pending");
    CHECK(state(2) == "running");
    pass(-30 * 24h, 1ms);
    end({1, 1, 2}, {.state = JobState::failed, .reason = Reason::lost});
    CHECK(engine.cluster().next_retry() == 3s);
    pass(2s, 2s);
    end({1, 1, 3}, failure);
    CHECK(state(1) == "ended");
}

TEST_CASE_FIXTURE(OneNode, "automatic memory doubles after each kill, up to what can fit") {
    submit(1, {.memory = 3 * gib, .memory_auto = true});
    for (std::int64_t number = 1; const Bytes size : {3 * gib, 6 * gib, 8 * gib}) {
        CHECK(engine.cluster().attempts().at({1, 1, number}).allocation.front().memory == size);
        end({1, 1, number++}, {.state = JobState::failed, .reason = Reason::out_of_memory});
    }
    CHECK(state(1) == "ended");
}

TEST_CASE_FIXTURE(OneNode, "--after-each goes task by task") {
    submit(1, {}, {}, 3);
    submit(2, {}, {.dependencies = {{Condition::after_each, 1}}}, 3);
    CHECK(counts(2).running == 0);
    end({1, 2}, success);
    CHECK(engine.cluster().attempts_of(2) == std::vector<AttemptKey>{{2, 2}});
    end({1, 1}, failure);
    CHECK(counts(2) == TaskCounts{.total = 3, .pending = 1, .running = 1, .skipped = 1});
}

TEST_CASE_FIXTURE(OneNode, "a failure skips a chain of any length") {
    submit(1, {});
    for (JobId id = 2; id <= 20'000; ++id)
        submit(id, {}, {.dependencies = {{Condition::after, id - 1}}});
    end({1}, failure);
    CHECK(engine.cluster().jobs().empty());
    CHECK(engine.take_transitions().back().event.detail == "job 19999 did not succeed");
}

TEST_CASE_FIXTURE(OneNode, "only short tasks are prefetched, and they can be recalled") {
    submit(1, {.cpus = 4}, {}, 100);
    end({1, 1}, {.exit_code = 0, .usage = {.run_time = 1s}});
    CHECK(engine.cluster().prefetched().empty());
    end({1, 2}, brief);
    CHECK(engine.cluster().prefetched().size() == 5);
    end({1, 3}, brief, AttemptKey{1, 4});
    CHECK(counts(1) == TaskCounts{.total = 100, .pending = 96, .running = 1, .succeeded = 3});

    SUBCASE("for a job of higher priority") {
        submit(2, {}, {.priority = 1});
        CHECK(engine.take_orders().back().kind == Order::Kind::recall);
        give_back();
        end({1, 4}, brief);
        CHECK(state(2) == "running");
    }
    SUBCASE("to be cancelled while the running one finishes") {
        engine.cancel({1, {}, {JobState::pending}});
        give_back();
        CHECK(counts(1) == TaskCounts{.total = 100, .running = 1, .succeeded = 3, .cancelled = 96});
    }
    SUBCASE("and one that has started meanwhile is ended") {
        engine.cancel({1});
        end({1, 4}, brief, AttemptKey{1, 5});
        CHECK(engine.take_orders().back().desired_state == DesiredState::cancel);
    }
}

TEST_CASE_FIXTURE(OneNode, "only the listed endings are retried, or held") {
    const Rules rules{.retries = 5, .retry_delay = 0s, .retry_on = {"2-3"}, .hold_on = {"100"}};
    for (JobId id = 1; const std::int64_t code : {1, 3, 100}) {
        submit(id, {}, rules);
        end({id++}, {.state = JobState::failed, .reason = Reason::exit, .exit_code = code});
    }
    CHECK(state(1) == "ended");
    CHECK(state(2) == "running");
    CHECK(state(3) == "held");
}

TEST_CASE_FIXTURE(OneNode,
                  "with alternative dependencies, only the last one to fail skips the job") {
    for (JobId id = 1; id <= 3; ++id) submit(id, {});
    const auto after = [](JobId id) {
        return Dependency{.condition = Condition::after, .job = id};
    };
    submit(4, {}, {.dependencies = {after(1), after(2)}, .any_dependency = true});
    submit(5, {}, {.dependencies = {after(1), after(3)}, .any_dependency = true});
    end({1}, failure);
    CHECK(state(4) == "pending");
    end({2}, failure);
    CHECK(state(4) == "ended");
    finish(3);
    CHECK(state(5) == "running");
}

TEST_CASE_FIXTURE(OneNode, "a job can wait for another to start") {
    engine.submit(1, {}, true);
    submit(2, {}, {.dependencies = {{.condition = Condition::after_start, .job = 1}}});
    CHECK(state(2) == "pending");
    engine.release({1});
    engine.schedule();
    engine.schedule();
    CHECK(state(1) == "running");
    CHECK(state(2) == "running");
}

TEST_CASE_FIXTURE(OneNode, "a requeued job needs no retry, and can come back held") {
    submit(1, {});
    CHECK(engine.requeue({1}, true) == ChangeResult::changed);
    end({1}, {.state = JobState::cancelled});
    CHECK(state(1) == "held");
    engine.release({1});
    engine.schedule();
    CHECK(engine.cluster().attempts().begin()->first.number == 2);
}

}  // namespace rmgr
