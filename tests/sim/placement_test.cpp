// Random requests on random hardware, checked against the topology itself and not the matcher's
// graph.
#include <doctest/doctest.h>

#include <algorithm>
#include <list>

#include "core/pool/obstacle.hpp"
#include "tests/sim/dice.hpp"
#include "tests/unit/machines.hpp"

namespace rmgr::sim {
namespace {

Topology random_topology(Dice& dice) {
    std::vector<Layer> layers;
    for (const Unit unit : {Unit::socket, Unit::die, Unit::numa, Unit::l3, Unit::l2, Unit::core}) {
        layers.push_back({unit, dice.pick(1, unit == Unit::core ? 3 : 2)});
    }
    layers.push_back({Unit::thread, dice.pick(1, 2)});
    Topology topology = made_up(layers, dice.pick(1, 8) * gib);
    // As under an affinity mask, some threads are missing, which makes the tree uneven.
    for (std::int64_t count = dice.pick(0, std::ssize(topology.threads) / 4); count > 0; --count) {
        const std::int64_t gone = dice.pick(0, std::ssize(topology.threads) - 1);
        topology.threads.erase(topology.threads.begin() + gone);
        for (Domain& domain : topology.domains) {
            if (domain.first > gone) {
                --domain.first;
            } else if (gone < domain.first + domain.count) {
                --domain.count;
            }
        }
    }
    for (const Domain& domain : topology.domains) {
        if (domain.unit == Unit::numa && dice.one_in(2)) {
            topology.gpus.push_back({std::to_string(domain.id), "card", GpuMake::nvidia, 8 * gib,
                                     domain.first, domain.count});
        }
        if (domain.unit != Unit::core || !dice.one_in(4)) continue;
        for (auto index = domain.first; index < domain.first + domain.count; ++index) {
            topology.threads[static_cast<std::size_t>(index)].tier = 1;
        }
    }
    return topology;
}

Request random_request(Dice& dice) {
    Request request{.cpus = dice.one_in(2) ? 1 : dice.pick(1, 8)};
    const auto unit = [&] { return static_cast<Unit>(dice.pick(0, 6)); };
    switch (dice.pick(0, 4)) {
        case 0: request.cores = dice.pick(1, 4); break;
        case 1: request.bind_count = dice.pick(1, 3); [[fallthrough]];
        case 2: request.bind = unit(); break;
        default: break;
    }
    if (dice.one_in(3)) request.within = unit();
    request.exclusive = !request.pins() && dice.one_in(10);
    if (dice.one_in(2)) request.memory = dice.pick(1, 6) * gib;
    if (dice.one_in(5)) request.gpus = dice.pick(1, 2);
    if (request.gpus > 0 && dice.one_in(2)) request.gpu_memory = dice.pick(1, 8) * gib;
    if (dice.one_in(6)) request.use[dice.one_in(2) ? "of_node" : "of_pool"] = dice.pick(1, 2);
    complete(request);
    return request;
}

std::vector<RangeSet> units_of(const Node& node, Unit unit) {
    std::vector<RangeSet> units;
    const Topology& topology = node.spec.graph->topology();
    if (unit == Unit::thread) {
        for (const Thread& thread : topology.threads) units.emplace_back(thread.id);
    }
    for (const Domain& domain : topology.domains) {
        if (domain.unit == unit && domain.count > 0)
            units.push_back(node.spec.graph->cpus_of(domain.first, domain.count));
    }
    return units;
}

void check_promise(const Node& node, const Request& request, const Share& share) {
    REQUIRE(share.cpus >= request.cpus);
    REQUIRE(std::ssize(share.gpus) == request.gpus);
    REQUIRE(share.pinned.size() == (request.pins() ? share.cpus : 0));
    REQUIRE(share.pinned.shared_with(node.drain.cpus).empty());
    if (request.within) {
        REQUIRE(std::ranges::any_of(units_of(node, *request.within), [&](const RangeSet& unit) {
            return unit.shared_with(share.pinned) == share.pinned;
        }));
    }
    if (!request.cores && !request.bind) return;
    std::int64_t taken = 0;
    for (const RangeSet& unit : units_of(node, request.bind.value_or(Unit::core))) {
        if (unit.shared_with(share.pinned).empty()) continue;
        REQUIRE(unit.shared_with(share.pinned) == unit);
        ++taken;
    }
    REQUIRE(taken == request.cores.value_or(request.bind_count.value_or(taken)));
}

void check_nothing_is_booked_twice(const Pool& pool, const std::list<Share>& shares) {
    std::int64_t of_pool = 0;
    for (const auto& [id, node] : pool.nodes()) {
        Counts used;
        for (const Share& share : shares) {
            if (share.node != id) continue;
            used["cpus"] += share.cpus;
            used["memory"] += share.memory;
            share.pinned.for_each(
                [&](std::int64_t cpu) { REQUIRE(++used["cpu " + std::to_string(cpu)] == 1); });
            for (const auto& [name, count] : share.use) used[name] += count;
            for (const auto& [numa, bytes] : share.local_memory) used["numa " + numa] += bytes;
            for (const std::string& gpu : share.gpus) {
                REQUIRE((used["gpu " + gpu] += share.gpu_memory.value_or(8 * gib)) <= 8 * gib);
            }
        }
        REQUIRE(used["cpus"] <= node.spec.graph->cpus().size() - node.drain.cpus.size());
        REQUIRE(used["memory"] <= node.spec.capacity.memory);
        REQUIRE(used["of_node"] <= 2);
        for (const Domain& numa : node.spec.graph->numa_nodes()) {
            REQUIRE(used["numa " + std::to_string(numa.id)] <= numa.memory);
        }
        of_pool += used["of_pool"];
    }
    REQUIRE(of_pool <= 3);
}

Pool random_pool(Dice& dice) {
    Pool pool;
    pool.set_counted({{"of_pool", 3}});
    for (NodeId id = dice.pick(1, 3); id > 0; --id) {
        NodeSpec spec = spec_of(random_topology(dice), 0);
        for (const Domain& numa : spec.graph->numa_nodes()) spec.capacity.memory += *numa.memory;
        spec.counted = {{"of_node", 2}};
        if (dice.one_in(3)) pool.set_drain(id, {.cpus = RangeSet{spec.graph->cpus().front()}});
        pool.describe(id, std::move(spec));
        pool.set_online(id, true);
    }
    return pool;
}

}  // namespace

TEST_CASE("on any hardware a job gets what it asked for, and nothing is booked twice") {
    int placed = 0;
    for (std::uint64_t seed = 1; seed <= 150; ++seed) {
        CAPTURE(seed);
        Dice dice{seed};
        Pool pool = random_pool(dice);
        std::list<Share> shares;
        for (int step = 0; step < 60; ++step) {
            if (!shares.empty() && dice.one_in(3)) {
                const auto leaving =
                    std::next(shares.begin(), dice.pick(0, std::ssize(shares) - 1));
                pool.release({*leaving}, true);
                shares.erase(leaving);
            }
            const Request request = random_request(dice);
            const auto allocation = pool.place(request);
            if (shares.empty())
                REQUIRE(allocation.has_value() == pool.place_when_idle(request, true).has_value());
            if (!allocation) continue;
            REQUIRE_FALSE(never_fits(pool, request));
            check_promise(pool.nodes().at(allocation->front().node), request, allocation->front());
            pool.book(*allocation, true);
            shares.push_back(allocation->front());
            check_nothing_is_booked_twice(pool, shares);
            ++placed;
        }
        for (const Share& share : shares) pool.release({share}, true);
        for (const auto& [id, node] : pool.nodes()) REQUIRE(node.load == Load{});
    }
    CHECK(placed > 2000);
}

}  // namespace rmgr::sim
