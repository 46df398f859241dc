// The engine with several nodes.
#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/engine/engine.hpp"
#include "core/pool/obstacle.hpp"
#include "core/why/explainer.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

const Result success{.exit_code = 0};
const Result cancelled{.state = JobState::cancelled, .signal = 15};
constexpr NodeId a = 1;
constexpr NodeId b = 2;
constexpr NodeId c = 3;

Request wide(std::int64_t nodes, Request request = {}) {
    request.node_count = nodes;
    return request;
}

Request on(const std::string& name) {
    return {.require = "name == '" + name + "'"};
}

// `a` is the broker's own. Each has 4 CPUs. The helpers call the engine as the broker does.
struct ThreeNodes {
    Engine engine{ClusterState{{}, {.fair_share = {.enabled = false}}}};
    std::map<JobId, Result> results;

    ThreeNodes() {
        for (const NodeId node : {a, b, c}) {
            describe(node);
            join_with(node);
        }
    }
    static std::string name(NodeId node) { return {static_cast<char>('a' + node - 1)}; }
    void describe(NodeId node, NodeConstraints terms = {}) {
        terms.attributes =
            attributes_of(Machine{.name = name(node),
                                  .traits = {.site = node == a ? "home" : "campus",
                                             .labels = {fmt::format("rack={}", node)}}});
        engine.describe_node(
            node, {.name = name(node),
                   .capacity = {4, 8 * gib, 100},
                   .constraints = std::make_shared<const NodeConstraints>(std::move(terms)),
                   .remote = node != a});
    }
    void join_with(NodeId node, const std::vector<AttemptKey>& known = {}, bool complete = true) {
        engine.set_absence(node, std::nullopt);
        engine.node_joined(node, known, complete);
    }
    void cut_off(NodeId node) {
        engine.node_left(node);
        engine.set_absence(node, "is unreachable");
    }
    void submit(JobId id, const Request& request, const Rules& rules = {},
                const std::string& user = "ann") {
        engine.submit(id, {.request = request, .rules = rules, .owner = {.user = user}}, false);
        engine.schedule();
    }
    void pass(std::chrono::seconds time) {
        const Now now = engine.cluster().now();
        engine.advance({now.wall + time, now.steady + time});
        engine.schedule();
    }
    // Leaves tasks 2 to 5 running on `b`, and task 6 prefetched there.
    void prefetch(const Rules& rules) {
        engine.submit(1, {{.require = "name != 'a'"}, rules, Numbering{6}}, true);
        engine.drain(c, {.whole = true});
        engine.release({1});
        engine.schedule();
        engine.attempt_ended(b, {1, 1}, {.exit_code = 0, .usage = {.run_time = 10ms}});
        engine.schedule();
        REQUIRE(engine.cluster().prefetched() == std::vector<AttemptKey>{{1, 6}});
    }

    // Such as `running on a b`, or `failed, lost: DETAIL`.
    std::string state(JobId id) {
        engine.schedule();
        for (const Transition& transition : engine.take_transitions()) {
            if (transition.event.result) results[transition.event.job] = *transition.event.result;
        }
        if (const Job* job = engine.cluster().find(id)) {
            std::string text{name_of(job->tasks.counts.state())};
            for (const AttemptKey& key : engine.cluster().attempts_of(id)) {
                text += " on";
                for (const Share& share : engine.cluster().attempts().at(key).allocation)
                    text += ' ' + name(share.node);
            }
            return text;
        }
        const Result& result = results.at(id);
        std::string text{name_of(result.state)};
        if (result.reason) text += fmt::format(", {}", name_of(*result.reason));
        return result.detail ? text + ": " + *result.detail : text;
    }
    // Since the last call, such as `a launch, b cancel`.
    std::string orders() {
        constexpr auto kinds = name_list("launch", "ahead", "recall", "wish", "signal", "forget");
        std::vector<std::string> all;
        for (const Order& order : engine.take_orders()) {
            all.push_back(fmt::format("{} {}", name(order.node),
                                      order.kind == Order::Kind::desired_state
                                          ? name_of(order.desired_state)
                                          : kinds.at(static_cast<std::size_t>(order.kind))));
        }
        return join(all, ", ");
    }
    // The cause, and then what rules out each node.
    [[nodiscard]] std::string why(JobId id) const {
        const Explanation answer = Explainer{engine}.explain(id);
        std::string text = answer.detail.value_or("");
        for (const auto& [node, reason] : answer.ruled_out)
            text += fmt::format("; {} {}", node, reason);
        return text;
    }
};

}  // namespace

TEST_CASE_FIXTURE(ThreeNodes, "a job's nodes are booked together or not at all") {
    submit(1, wide(2, {.cpus = 3}));
    CHECK(orders() == "a launch, b launch");
    submit(2, wide(2, {.cpus = 2}));
    CHECK(why(2) == "waits for room on 2 nodes at once");
    CHECK(engine.cluster().pool().nodes().at(c).free_cpus() == 4);

    engine.attempt_ended(a, {1}, success);
    CHECK(state(2) == "pending");  // ranks may still be running on b
    CHECK(orders() == "a cancel, b cancel");
    engine.attempt_ended(b, {1}, cancelled);
    CHECK(orders() == "a forget, b forget");
    CHECK(state(1) == "succeeded");
    CHECK(state(2) == "running on a b");

    submit(3, wide(4));
    CHECK(why(3) == "the job needs 4 nodes, and only 3 could run it");
}

TEST_CASE_FIXTURE(ThreeNodes, "backfill delays a wide job on none of its nodes") {
    submit(1, {.cpus = 4, .time_limit = 60s});
    submit(2, wide(3, {.cpus = 4, .time_limit = 60s}));
    for (const JobId id : {3, 4}) submit(id, {.cpus = 4, .time_limit = 61s});
    submit(5, wide(2, {.cpus = 4, .time_limit = 60s}));
    CHECK(promised_start(engine.cluster(), engine.promises(), 2) == Duration{60s});
    CHECK(state(3) == "pending");
    CHECK(state(4) == "pending");
    CHECK(state(5) == "running on b c");
    pass(60s);
    engine.attempt_ended(a, {1}, success);
    for (const NodeId node : {b, c}) engine.attempt_ended(node, {5}, success);
    CHECK(state(2) == "running on a b c");
}

TEST_CASE_FIXTURE(ThreeNodes, "a pool's counted resource is taken once for each node") {
    engine.set_pool_counts({{"licence", 3}});
    submit(1, wide(2, {.use = {{"licence", 1}}}));
    submit(2, wide(2, {.use = {{"licence", 1}}}));
    submit(3, wide(2, {.use = {{"licence", 2}}}));
    CHECK(engine.cluster().pool().used() == Counts{{"licence", 2}});
    CHECK(state(2) == "pending");
    CHECK(why(3) == "the job needs 'licence' on each of its nodes, and the pool has too few");
}

TEST_CASE_FIXTURE(ThreeNodes, "a signal goes to the first node, unless it is for every process") {
    submit(1, wide(2));
    orders();
    engine.signal({1}, 10, SignalReach::first);
    engine.signal({1}, 10, SignalReach::tree);
    CHECK(orders() == "a signal, a signal, b signal");
}

TEST_CASE_FIXTURE(ThreeNodes, "a requirement and a site rule machines out, and why says how") {
    submit(1, {.require = "rack > 1 && name != 'b'"});
    submit(2, {.site = "moon, Home"});
    CHECK(state(1) == "running on c");
    CHECK(state(2) == "running on a");
    submit(3, {.require = "rack > 1 && name != 'b' && gpu_memory >= 16G"});
    CHECK(why(3) ==
          "no machine that is large enough satisfies the job's --require; a does not satisfy rack "
          "> 1 (rack is 1); "
          "b does not satisfy name != 'b' (name is 'b'); c does not satisfy gpu_memory >= 16G "
          "(gpu_memory is undefined)");
    submit(4, {.require = "rack > 0", .site = "moon"});
    CHECK(why(4) ==
          "no machine in the pool is at the site 'moon'; a is at the site 'home'; "
          "b is at the site 'campus'; c is at the site 'campus'");
    submit(5, {});
    CHECK(state(5) == "running on a");  // those that fit nowhere hold nobody up
    Pool pool = engine.cluster().pool();
    NodeSpec large = pool.nodes().at(b).spec;
    large.capacity.cpus = 64;
    pool.describe(b, large);
    CHECK(
        never_fits(pool, {.cpus = 64, .site = "home"}).value().problem ==
        Mentions{"a, the largest machine at the site 'home', is too small: the job needs 64 CPUs"});
}

TEST_CASE_FIXTURE(ThreeNodes, "a preference orders the machines, and rules none out") {
    SUBCASE("with nothing promised") {
        REQUIRE(engine.promises().empty());
    }
    SUBCASE("around a reservation") {
        engine.reserve({.id = 1, .node = a, .begin = WallTime{5h}, .end = WallTime{6h}});
    }
    submit(1, wide(2, {.time_limit = 1h, .prefer = "rack"}));
    for (const JobId id : {2, 3, 4}) submit(id, {.cpus = 3, .time_limit = 1h, .prefer = "rack"});
    CHECK(state(1) == "running on b c");
    CHECK(state(2) == "running on c");
    CHECK(state(3) == "running on b");
    CHECK(state(4) == "running on a");
}

TEST_CASE_FIXTURE(ThreeNodes, "a job that asks about load starts once that has fallen") {
    for (const NodeId node : {a, b, c}) engine.set_load(node, 3);
    submit(1, {.require = "load < 1"});
    CHECK(state(1) == "pending");
    engine.set_load(b, 0.5);
    CHECK(state(1) == "running on b");
}

TEST_CASE_FIXTURE(ThreeNodes, "a machine takes only the jobs that it accepts") {
    describe(a, {.only_user = "ann"});
    describe(b, {.accept = Expression{"user == 'bob' && cpus < 3"}});
    describe(c, {.accept = Expression{"time <= 1h"}});
    submit(1, {.cpus = 3}, {}, "bob");
    CHECK(why(1) ==
          "no machine that is large enough accepts this job; a accepts only ann's jobs; b accepts "
          "only jobs "
          "with cpus < 3 (cpus is 3); c accepts only jobs with time <= 1h (time is undefined)");
    submit(2, {}, {}, "bob");
    submit(3, {.time_limit = 1h}, {}, "eve");
    submit(4, {});
    CHECK(state(2) == "running on b");
    CHECK(state(3) == "running on c");
    CHECK(state(4) == "running on a");
}

TEST_CASE_FIXTURE(ThreeNodes, "a job without retries outlasts any silence of its node") {
    submit(1, on("b"));
    cut_off(b);
    submit(2, on("b"));
    engine.lease_expired(b);
    CHECK(state(1) == "running on b");
    CHECK(why(1) == "is on b, which is unreachable");
    CHECK(why(2) == Mentions{"waits for b, which is unreachable; a does not satisfy"});

    join_with(b, {{1}});
    engine.attempt_ended(b, {1}, success);
    CHECK(state(1) == "succeeded");
    CHECK(state(2) == "running on b");
}

TEST_CASE_FIXTURE(ThreeNodes, "a job with retries moves only once its lease has run out") {
    submit(1, {.site = "campus"}, {.retries = 1});
    cut_off(b);
    engine.give_up(b);
    pass(1h);
    CHECK(state(1) == "running on b");
    engine.lease_expired(b);
    pass(1s);
    CHECK(state(1) == "running on c");
    CHECK(results.at(1).detail == "b was unreachable for longer than the lease");

    SUBCASE("the old attempt is ended, and its result changes nothing") {
        orders();
        join_with(b, {{1}});
        engine.attempt_ended(b, {1}, success);
        engine.attempt_ended(b, {1, sole_task, 2}, success);
        CHECK(orders() == "b cancel, b forget, b forget");
        CHECK(state(1) == "running on c");
    }
    SUBCASE("its last attempt holds no lease") {
        cut_off(c);
        engine.lease_expired(c);
        CHECK(state(1) == "running on c");
    }
}

TEST_CASE_FIXTURE(ThreeNodes, "giving a node up ends its jobs, and then it can be removed") {
    submit(1, on("b"));
    submit(2, on("b"), {.retries = 1});
    cut_off(b);
    engine.cancel({2});
    engine.give_up(b);
    CHECK(state(1) == "failed, lost: b was unreachable, and was given up");
    CHECK(state(2) == "cancelled: b was unreachable, and was given up");
    submit(3, wide(3));
    engine.remove_node(b);
    CHECK(engine.cluster().pool().total_cpus() == 8);
    CHECK(why(3) == "the job needs 3 nodes, and only 2 could run it");
}

TEST_CASE_FIXTURE(ThreeNodes, "a job that loses one of its nodes ends on all") {
    submit(1, wide(2));
    orders();
    std::string expected = "failed, lost: ";
    NodeId left = a;
    cut_off(b);
    SUBCASE("by silence") {
        engine.lease_expired(b);
        expected += "on b: b was unreachable for longer than the lease";
    }
    SUBCASE("by a reboot") {
        join_with(b, {}, false);
        expected += "on b: the machine was restarted, or the state restored, while it ran";
    }
    SUBCASE("by the failure of its ranks' server") {
        join_with(b, {{1}});
        engine.attempt_ended(b, {1}, {JobState::failed, Reason::out_of_memory});
        expected = "failed, out_of_memory: on b: out_of_memory";
    }
    SUBCASE("and that is its first") {
        join_with(b, {{1}});
        cut_off(a);
        engine.give_up(a);
        left = b;
        expected += "a was unreachable, and was given up";
    }
    CHECK(orders() == Mentions{name(left) + " cancel"});
    CHECK(state(1) == "running on a b");
    engine.attempt_ended(left, {1}, cancelled);
    CHECK(state(1) == expected);
}

TEST_CASE_FIXTURE(ThreeNodes, "a new broker does not launch a part again that the last saw lost") {
    submit(1, wide(2));
    ClusterState stored;
    for (const auto& [id, node] : engine.cluster().pool().nodes())
        stored.describe_node(id, node.spec);
    const Job& job = engine.cluster().jobs().at(1);
    stored.restore(1, job.scheduling_spec(), job.tasks);
    stored.restore({1}, engine.cluster().attempts().at({1}));
    engine = Engine{std::move(stored)};
    join_with(a);
    join_with(b, {{1}});
    CHECK(orders() == "a cancel, a cancel, b cancel");
    engine.attempt_ended(b, {1}, cancelled);
    CHECK(state(1) == "failed, lost: a had no record of it after the broker was restarted");
}

TEST_CASE_FIXTURE(ThreeNodes, "only a result from another machine must survive a power cut") {
    for (const NodeId node : {a, b}) {
        submit(node, on(name(node)));
        engine.attempt_ended(node, {node}, success);
        CHECK(engine.take_transitions().back().durable == (node == b));
    }
}

TEST_CASE_FIXTURE(ThreeNodes, "a job whose nodes are all silent is left running") {
    submit(1, wide(2, {.site = "campus"}));
    for (const NodeId node : {b, c}) cut_off(node);
    for (const NodeId node : {b, c}) engine.lease_expired(node);
    orders();
    join_with(b, {{1}});
    CHECK(orders() == "b run");
    CHECK(state(1) == "running on b c");
}

TEST_CASE_FIXTURE(ThreeNodes, "a task that only waited at a lost node uses no retry") {
    prefetch({.retries = 1});
    cut_off(b);
    submit(2, {});
    CHECK(state(2) == "running on a");
    engine.lease_expired(b);
    const Job& job = engine.cluster().jobs().at(1);
    CHECK(job.tasks.pending == RangeSet{2, 6});
    CHECK(job.note_at(5).failures == 1);
    CHECK(job.note_at(6).failures == 0);
}

TEST_CASE_FIXTURE(ThreeNodes, "a task that was stopped while it waited at a lost node stays so") {
    prefetch({.retries = 1});
    cut_off(b);
    const Tasks& tasks = engine.cluster().jobs().at(1).tasks;
    SUBCASE("held") {
        engine.hold({1});
        engine.lease_expired(b);
        CHECK(tasks.held == RangeSet{6});
    }
    SUBCASE("paused") {
        engine.pause({1, RangeSet{6}});
        engine.lease_expired(b);
        CHECK(tasks.paused == RangeSet{6});
    }
}

TEST_CASE_FIXTURE(ThreeNodes, "jobs pause for a machine's owner, and move if they may") {
    const Request campus{.site = "campus"};
    submit(1, campus);
    submit(2, campus, {.retries = 1});
    submit(3, campus, {.retries = 1});
    engine.pause({3});
    orders();
    engine.set_absence(b, "is in use");
    engine.yield(b, "b is in use");
    CHECK(orders() == "b pause, b pause");
    CHECK(why(1) == "is on b, which is in use");

    engine.move_away(b);
    CHECK(orders() == "b cancel");
    engine.attempt_ended(b, {2}, cancelled);
    CHECK(state(2) == "running on c");
    CHECK(engine.cluster().jobs().at(2).note_at(1).failures == 0);
    CHECK(state(1) == "paused on b");

    engine.set_absence(b, std::nullopt);
    CHECK(state(1) == "running on b");
    CHECK(state(3) == "paused on b");  // by its user
}

}  // namespace rmgr
