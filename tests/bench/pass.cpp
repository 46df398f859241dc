// Prints the mean and the longest scheduling pass, in milliseconds, with 100 jobs of mixed shapes
// waiting for each node. Between passes the job that is due first ends, and another is submitted.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <set>
#include <span>

#include "core/engine/engine.hpp"
#include "tests/sim/dice.hpp"
#include "tests/unit/machines.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr int passes = 1000;

// Nearly every job has a shape of its own, and memory runs out before CPUs do.
SchedulingSpec mixed_job(sim::Dice& dice) {
    Request request{.cpus = 1 << dice.pick(0, 7), .time_limit = dice.pick(1, 2880) * 1min};
    request.memory = std::min<Bytes>(request.cpus * dice.pick(1, 8), 512) * gib;
    if (dice.one_in(10)) request.bind = Unit::core;
    if (dice.one_in(20)) request.gpus = dice.pick(1, 4);
    return {.request = request, .owner = {.user = std::to_string(dice.pick(1, 50))}};
}

void measure(NodeId nodes, Policy policy) {
    Engine engine{ClusterState{{}, {.scheduler = {.policy = policy}}}};
    for (NodeId id = 1; id <= nodes; ++id) {
        Topology topology =
            made_up({{Unit::socket, 2}, {Unit::l3, 4}, {Unit::core, 8}, {Unit::thread, 2}});
        if (id % 10 == 1) topology.gpus = {{.id = "a"}, {.id = "b"}, {.id = "c"}, {.id = "d"}};
        engine.describe_node(id, spec_of(std::move(topology), 512 * gib));
        engine.node_joined(id, {}, true);
    }
    sim::Dice dice{1};
    JobId last = 0;
    std::set<std::pair<Duration, AttemptKey>> ends;
    std::chrono::duration<double, std::milli> total{};
    auto longest = total;
    // The first passes fill the pool.
    for (int pass = -passes / 10; pass < passes; ++pass) {
        while (engine.cluster().job_counts().pending < nodes * 100)
            engine.submit(++last, mixed_job(dice), false);
        const auto began = std::chrono::steady_clock::now();
        engine.schedule();
        const decltype(total) took = std::chrono::steady_clock::now() - began;
        if (pass >= 0) total += took;
        if (pass >= 0) longest = std::max(longest, took);

        engine.take_orders();
        for (const Transition& transition : engine.take_transitions()) {
            if (transition.event.kind != EventKind::started) continue;
            const Duration limit =
                engine.cluster().jobs().at(transition.event.job).request().time_limit.value();
            ends.emplace(engine.cluster().now().steady + limit * dice.pick(1, 10) / 10,
                         transition.event.attempt.value());
        }
        const auto [end, key] = ends.extract(ends.begin()).value();
        engine.advance({WallTime{std::chrono::floor<WallTime::duration>(end)}, end});
        engine.attempt_ended(engine.cluster().attempts().at(key).allocation.front().node, key,
                             {.usage = {.run_time = engine.cluster().time_run(key)}});
    }
    std::puts(fmt::format("{:.3f} {:.3f}", total.count() / passes, longest.count()).c_str());
}

}  // namespace
}  // namespace rmgr

// NOLINTNEXTLINE(bugprone-exception-escape): a fault in the engine should end it loudly
int main(int count, char** words) {
    const std::span arguments{words, static_cast<std::size_t>(count)};
    const auto nodes = count == 3 ? rmgr::parse_integer(arguments[1]) : std::nullopt;
    const auto policy = rmgr::from_name<rmgr::Policy>(arguments.back());
    if (!nodes || *nodes < 1 || !policy) {
        std::fputs("usage: rmgr-bench-pass NODES POLICY\n", stderr);
        return 2;
    }
    rmgr::measure(*nodes, *policy);
}
