// Seeded workloads through the real engine, against what each policy promises.
#include <doctest/doctest.h>

#include <algorithm>
#include <map>

#include "core/base/text.hpp"
#include "core/engine/replay.hpp"
#include "core/why/explainer.hpp"
#include "tests/sim/dice.hpp"
#include "tests/unit/machines.hpp"

namespace rmgr::sim {
namespace {

using namespace std::chrono_literals;

constexpr WallTime origin{1000h};

Policies under(Policy policy) {
    return {.scheduler = {.policy = policy, .promises = 3}, .fair_share = {.enabled = false}};
}

TraceJob& add_job(Workload& workload, Duration arrival, const Request& request, Duration run,
                  std::int64_t tasks = 1) {
    TraceJob job{std::ssize(workload.jobs) + 1,
                 origin + std::chrono::floor<WallTime::duration>(arrival),
                 {.request = request, .owner = {.user = "one"}},
                 std::vector(static_cast<std::size_t>(tasks), run)};
    if (tasks > 1) job.spec.numbering = Numbering{tasks};
    return workload.jobs.emplace_back(std::move(job));
}

Workload on_cpus(std::int64_t cpus) {
    return {.nodes = {{"box", {cpus, 64 * gib, 1000}}}};
}

// Every job has a time limit, and most end before it.
Workload mixed(Dice& dice) {
    Workload workload{.counted = {{"licence", 2}}};
    for (std::int64_t count = dice.pick(1, 3); count > 0; --count) {
        Topology topology = made_up({{Unit::socket, 2}, {Unit::core, 2}, {Unit::thread, 2}});
        topology.gpus = {{.id = "a", .memory = 8 * gib}, {.id = "b", .memory = 8 * gib}};
        workload.nodes.push_back(spec_of(std::move(topology), 16 * gib));
        workload.nodes.back().name = std::to_string(count);
    }
    for (Duration now{}; workload.jobs.size() < 80; now += dice.pick(0, 20) * 1s) {
        const std::int64_t limit = dice.pick(1, 4) * 50;
        Request request{.cpus = 1 << dice.pick(0, 3), .time_limit = limit * 1s};
        if (dice.one_in(4)) request.memory = dice.pick(1, 2) * 6 * gib;
        if (dice.one_in(6)) request.bind = Unit::core;
        if (dice.one_in(6)) request.gpus = dice.pick(1, 2);
        if (request.gpus > 0 && dice.one_in(2)) request.gpu_memory = 3 * gib;
        if (dice.one_in(8)) request.use = {{"licence", dice.pick(1, 2)}};
        if (workload.nodes.size() > 1 && count_in(request.use, "licence") < 2 && dice.one_in(5))
            request.node_count = request.use.empty() ? dice.pick(2, std::ssize(workload.nodes)) : 2;
        add_job(workload, now, request, (dice.one_in(3) ? limit : dice.pick(1, limit)) * 1s);
    }
    return workload;
}

struct Course {
    std::map<JobId, Duration> starts;  // the last of each job
    std::map<JobId, Duration> ends;
    std::map<JobId, Duration> promises;  // the earliest that each job was ever made
    std::map<EventKind, std::int64_t> events;
    Metrics metrics;
};

void check_bookings(const ClusterState& cluster) {
    REQUIRE(count_in(cluster.pool().used(), "licence") <= 2);
    for (const auto& [id, node] : cluster.pool().nodes()) {
        REQUIRE(node.load.amounts.cpus <= node.spec.capacity.cpus);
        REQUIRE(node.load.amounts.memory <= node.spec.capacity.memory);
        for (const auto& [name, gpu] : node.load.gpus)
            REQUIRE((gpu.whole ? gpu.holders == 1 : gpu.memory <= 8 * gib));
    }
}

Course follow(const Workload& workload, const Policies& policies, const Observer& also = {}) {
    Course course;
    course.metrics = replay(workload, policies, [&](const Engine& engine, const auto& transitions) {
        const ClusterState& cluster = engine.cluster();
        check_bookings(cluster);
        for (const Transition& transition : transitions) {
            const Event& event = transition.event;
            ++course.events[event.kind];
            if (event.kind == EventKind::started) course.starts[event.job] = cluster.now().steady;
            if (event.kind == EventKind::succeeded) course.ends[event.job] = cluster.now().steady;
        }
        for (const auto& [id, job] : cluster.jobs()) {
            if (const auto start = promised_start(cluster, engine.promises(), id))
                course.promises[id] =
                    std::min(*start, course.promises.try_emplace(id, *start).first->second);
        }
        if (also) also(engine, transitions);
    });
    REQUIRE(course.metrics.dropped == 0);
    return course;
}

// As `rmgr edit ID OPTION VALUE...` would leave it.
SchedulingSpec edited(SchedulingSpec spec, const std::string& command) {
    const std::vector<std::string_view> words = split(command, ' ');
    for (std::size_t at = 3; at < words.size(); at += 2) {
        const std::int64_t number = parse_integer(words[at + 1]).value_or(0);
        if (words[at] == "--time") spec.request.time_limit = parse_duration(words[at + 1]);
        if (words[at] == "--mem") spec.request.memory = parse_size(words[at + 1]);
        if (words[at] == "--cpus") spec.request.cpus = number;
        if (words[at] == "--gpus") spec.request.gpus = number;
        if (words[at] == "--priority") spec.rules.priority = number;
    }
    return spec;
}

// The queue `capped` has only one node.
void spread_over_queues(Workload& workload, Dice& dice) {
    for (TraceJob& job : workload.jobs) {
        job.spec.owner = {
            std::array{"default", "capped", "idle"}.at(static_cast<std::size_t>(dice.pick(0, 2))),
            dice.one_in(2) ? "one" : "other"};
        if (job.spec.owner.queue == "capped") job.spec.request.node_count = 1;
    }
}

bool is_plain(const TraceJob& job) {
    return job.spec.request.gpus == 0 && job.spec.request.use.empty();
}

}  // namespace

TEST_CASE("no promised start is delayed, and equal requests start in order") {
    std::int64_t promises = 0;
    std::int64_t passings = 0;
    for (std::uint64_t seed = 1; seed <= 60; ++seed) {
        for (const Policy policy :
             {Policy::fcfs, Policy::easy, Policy::hybrid, Policy::conservative}) {
            Dice dice{seed};
            Workload workload = mixed(dice);
            // Under `fcfs` they may be passed, which the check of its order does not allow for.
            for (TraceJob& job : workload.jobs) {
                if (policy != Policy::fcfs || is_plain(job)) continue;
                job.spec.request = {.cpus = 3, .time_limit = job.spec.request.time_limit};
            }
            Policies policies = under(policy);
            policies.fair_share.enabled = policy != Policy::fcfs && seed % 2 == 0;
            for (TraceJob& job : workload.jobs)
                job.spec.owner.user = std::to_string(dice.pick(1, 3));
            CAPTURE(seed);
            CAPTURE(std::string{name_of(policy)});
            const Course course = follow(workload, policies);
            for (const auto& [id, promise] : course.promises) {
                CAPTURE(id);
                REQUIRE(course.starts.at(id) <= promise);
                ++promises;
            }
            std::map<std::pair<Owner, Request>, Duration> last_start;
            for (Duration latest{}; const TraceJob& job : workload.jobs) {
                const Duration start = course.starts.at(job.id);
                REQUIRE(std::exchange(last_start[{job.spec.owner, job.spec.request}], start) <=
                        start);
                REQUIRE((policy != Policy::fcfs || start >= latest));
                passings += start < latest ? 1 : 0;
                latest = std::max(latest, start);
            }
        }
    }
    CHECK(promises > 2000);
    CHECK(passings > 2000);
}

TEST_CASE("under every policy a wide job starts, though narrow ones never stop coming") {
    for (const std::string_view name : names(Policy{})) {
        for (std::uint64_t seed = 1; seed <= 6; ++seed) {
            Dice dice{seed};
            Workload workload = on_cpus(8);
            Policies policies = under(*from_name<Policy>(name));
            policies.scheduler.ageing = 1h;
            const std::optional<Duration> limit =
                seed % 2 == 0 ? std::optional{Duration{10min}} : std::nullopt;
            JobId wide = 0;
            for (Duration now{}; now < 4h; now += 20s) {
                // Their run times defeat any prediction.
                add_job(workload, now, {.time_limit = limit}, dice.one_in(2) ? 1s : 10min);
                if (now == 20min)
                    wide = add_job(workload, now, {.cpus = 8, .time_limit = 5h}, 1s).id;
            }
            CAPTURE(std::string{name});
            CAPTURE(seed);
            // Those before it take until 40 minutes, and whatever passes it last another 10.
            CHECK(follow(workload, policies).starts.at(wide) <=
                  (name == "adaptive" ? 106min : 51min));
        }
    }
}

TEST_CASE("fair share starves no wide job of a user who stays above their share") {
    for (const std::string_view name : names(Policy{})) {
        for (const Duration gap : {3000s, 300s}) {
            Workload workload = on_cpus(8);
            JobId wide = 0;
            for (Duration now{}; now < 24h; now += 300s) {
                if (now % 600s == 0s) add_job(workload, now, {.cpus = 4, .time_limit = 600s}, 600s);
                if (now == 2h)
                    wide = add_job(workload, now, {.cpus = 8, .time_limit = 60s}, 60s).id;
                if (now % gap == 0s)
                    add_job(workload, now + 7s, {.cpus = gap == 300s ? 3 : 1, .time_limit = 1h}, 1h)
                        .spec.owner.user = "other";
            }
            const Policies policies{
                .scheduler = {.policy = *from_name<Policy>(name), .depth = 50, .ageing = 4h},
                .fair_share = {.weights = {{"other", 3}}}};
            CAPTURE(std::string{name});
            CAPTURE(gap.count());
            CHECK(follow(workload, policies).starts.at(wide) < 20h);
        }
    }
}

TEST_CASE("a job with no limit passes the first in line only during the grace") {
    for (const Duration arrival : {Duration{9min}, Duration{11min}}) {
        Workload workload = on_cpus(4);
        add_job(workload, 0s, {.cpus = 2}, 1h);
        add_job(workload, 0s, {.cpus = 3}, 1h);
        add_job(workload, arrival, {}, 1min);
        CHECK(follow(workload, under(Policy::easy)).starts.at(3) ==
              (arrival < 10min ? arrival : 1h));
    }
}

TEST_CASE("a replayed job on several nodes uses them all, and frees them all") {
    Workload workload = on_cpus(2);
    workload.nodes.push_back(workload.nodes.front());
    add_job(workload, 0s, {.cpus = 2, .node_count = 2}, 1h, 2);
    const Course course = follow(workload, under(Policy::easy));
    CHECK(course.ends.at(1) == 2h);
    CHECK(course.metrics.utilization == 1);
}

TEST_CASE("a job that waits for a licence leaves the CPUs to others, however long it waits") {
    Workload workload = on_cpus(2);
    workload.counted = {{"licence", 1}};
    add_job(workload, 0s, {.use = {{"licence", 1}}}, 1h, 2);
    add_job(workload, 30min, {}, 1min);
    for (const std::string_view name : names(Policy{}))
        CHECK(follow(workload, under(*from_name<Policy>(name))).starts.at(2) == 30min);
}

TEST_CASE("adaptive serves first what has been short before, and a wrong guess ends nothing") {
    Workload workload = on_cpus(1);
    const auto add = [&](Duration arrival, std::uint32_t name, Duration run) {
        add_job(workload, arrival, {}, run).spec.similarity.name = name;
    };
    add(0s, 1, 10min);
    add(0s, 2, 10s);
    add(20min, 3, 5min);
    add(21min, 1, 10min);
    add(22min, 2, 30min);
    const Course course = follow(workload, under(Policy::adaptive));
    CHECK(course.starts.at(5) == 25min);
    CHECK(course.ends.at(5) == 55min);
    CHECK(follow(workload, under(Policy::easy)).starts.at(4) == 25min);
}

TEST_CASE("shares converge to their weights, between accounts and within them") {
    for (const std::string_view name : names(Policy{})) {
        Dice dice{7};
        Policies policies{
            .scheduler = {.policy = *from_name<Policy>(name), .depth = 20, .ageing = 1000h},
            .fair_share = {.half_life = 1h, .weights = {{"b", 3}, {"d", 2}}},
            .accounts = {{"x", {.weight = 4}}, {"y", {.weight = 2}}}};
        const std::vector<std::pair<Owner, double>> owners{{{.user = "a", .account = "x"}, 0.125},
                                                           {{.user = "b", .account = "x"}, 0.375},
                                                           {{.user = "c", .account = "y"}, 0.25},
                                                           {{.user = "d"}, 0.25}};
        Workload workload = on_cpus(16);
        for (const auto& [owner, share] : owners) {
            const std::int64_t cpus = dice.pick(1, 2);
            TraceJob& job =
                add_job(workload, 0s, {.cpus = cpus, .time_limit = 10min}, 0s, 800 / cpus);
            for (Duration& run : job.run_times) run = dice.pick(100, 600) * 1s;
            job.spec.owner = owner;
        }
        std::map<std::string, double> charged;
        double total = 0;
        follow(workload, policies, [&](const Engine& engine, const auto& transitions) {
            for (const Transition& transition : transitions) {
                if (!transition.usage_record || engine.cluster().now().steady > 10h) continue;
                charged[transition.usage_record->association.user] +=
                    transition.usage_record->consumption.charge;
                total += transition.usage_record->consumption.charge;
            }
        });
        CAPTURE(std::string{name});
        for (const auto& [owner, share] : owners)
            CHECK(std::abs(charged[owner.user] / total - share) < 0.02);
    }
}

TEST_CASE("caps, reservations and preemption hold together, and everything still runs") {
    std::map<EventKind, std::int64_t> events;
    for (std::uint64_t seed = 1; seed <= 100; ++seed) {
        Dice dice{seed};
        Workload workload = mixed(dice);
        Policies policies{.scheduler = {.policy = static_cast<Policy>(seed % 5)}};
        policies.queues["capped"] = {.priority = 1,
                                     .nodes = {"1"},
                                     .caps = {.running = 3},
                                     .user_caps = {.cpus = 8, .gpus = 2}};
        policies.queues["idle"] = {.preempt = static_cast<Preemption>(seed % 2),
                                   .preempt_grace = 5s};
        spread_over_queues(workload, dice);
        workload.reservations = {
            {.id = 1, .node = 1, .begin = origin + 300s, .end = origin + 400s, .whole = true},
            {.id = 2,
             .node = 1,
             .begin = origin + 600s,
             .end = origin + 900s,
             .users = {"one"},
             .cpus = 6,
             .gpus = {"b"}}};
        CAPTURE(seed);
        const Course course =
            follow(workload, policies, [&](const Engine& engine, const auto& /*news*/) {
                const ClusterState& cluster = engine.cluster();
                const Duration now = cluster.now().steady;
                std::map<std::string, CapUsage> capped;
                std::int64_t others_cpus = 0;
                for (const auto& [key, attempt] : cluster.attempts()) {
                    const Owner& owner = cluster.jobs().at(key.job).subqueue().owner;
                    const Share& share = attempt.allocation.front();
                    if (owner.queue == "capped") {
                        REQUIRE(cluster.pool().nodes().at(share.node).spec.name == "1");
                        capped[owner.user].add({share.cpus, std::ssize(share.gpus), 1});
                    }
                    REQUIRE((owner.queue == "idle" || (!attempt.paused && key.number == 1)));
                    if (share.node != 1 || attempt.paused) continue;
                    REQUIRE((now < 300s || now >= 400s));
                    if (now < 600s || now >= 900s || owner.user == "one") continue;
                    others_cpus += share.cpus;
                    // One that was paused has kept its cards, perhaps into the reservation.
                    REQUIRE((std::ranges::count(share.gpus, "b") == 0 || attempt.ran > 0s));
                }
                REQUIRE(others_cpus <= 2);
                REQUIRE(capped["one"].running + capped["other"].running <= 3);
                for (const auto& [user, held] : capped) REQUIRE((held.cpus <= 8 && held.gpus <= 2));
            });
        for (const auto& [kind, count] : course.events) events[kind] += count;
    }
    for (const EventKind kind : {EventKind::preempted, EventKind::resumed, EventKind::retrying})
        CHECK(events[kind] > 50);
}

TEST_CASE("preemption warns as many as are needed at once, the youngest first") {
    for (const Preemption how : {Preemption::pause, Preemption::requeue}) {
        Workload workload = on_cpus(4);
        for (const Duration arrival : {0s, 1s, 2s, 3s})
            add_job(workload, arrival, {}, 1h).spec.owner.queue = "idle";
        add_job(workload, 10min, {}, 5min, 3);
        Policies policies = under(Policy::easy);
        policies.queues["idle"] = {.preempt = how};
        const Course course = follow(workload, policies);
        CHECK(course.events.at(EventKind::preempted) == 3);
        CHECK(course.starts.at(5) == 10min + 30s);
        CHECK(course.ends.at(1) == 1h);
        CHECK(course.ends.at(4) == (how == Preemption::pause ? 1h + 5min + 3s : 1h + 15min + 30s));
    }
}

TEST_CASE("a change that `why` says would start a job now, does") {
    std::int64_t tried = 0;
    for (std::uint64_t seed = 1; seed <= 300; ++seed) {
        Dice dice{seed};
        const Workload workload = mixed(dice);
        Engine engine{ClusterState{{origin}, under(static_cast<Policy>(seed % 4))}};
        engine.describe_node(1, workload.nodes.front());
        engine.set_pool_counts(workload.counted);
        engine.node_joined(1, {}, true);
        for (const TraceJob& job : std::span{workload.jobs}.first(12))
            engine.submit(job.id, job.spec, false);
        engine.schedule();
        for (JobId id = dice.pick(2, 12); id <= 12; ++id) {
            const std::vector<Remedy> remedies = Explainer{engine}.explain(id).remedies;
            if (remedies.empty()) continue;
            const std::string& command = remedies.at(seed % remedies.size()).command;
            engine.edit(id, edited(engine.cluster().jobs().at(id).scheduling_spec(), command), {},
                        "");
            engine.schedule();
            CAPTURE(seed);
            CAPTURE(command);
            CHECK(engine.cluster().jobs().at(id).tasks.counts.running == 1);
            ++tried;
            break;
        }
    }
    CHECK(tried > 50);
}

}  // namespace rmgr::sim
