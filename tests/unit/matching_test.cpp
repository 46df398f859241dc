#include <algorithm>
#include <random>

#include "core/pool/obstacle.hpp"
#include "tests/unit/machines.hpp"
#include "tests/unit/support.hpp"

namespace rmgr {
namespace {

// Cores 0 to 15, whose second threads are 16 to 31: four to an L3, eight to a socket and NUMA node.
Topology two_sockets() {
    return made_up(
        {{Unit::socket, 2}, {Unit::numa, 1}, {Unit::l3, 2}, {Unit::core, 4}, {Unit::thread, 2}});
}

struct Box {
    Pool pool;

    explicit Box(Topology topology = two_sockets()) {
        pool.describe(1, spec_of(std::move(topology), 32 * gib));
        pool.set_online(1, true);
    }
    Share take(Request request) {
        complete(request);
        const auto allocation = pool.place(request);
        REQUIRE(allocation);
        pool.book(*allocation, true);
        return allocation->front();
    }
    std::string pin(const Request& request) { return take(request).pinned.text(); }
    std::string refusal(Request request) const {
        complete(request);
        const auto obstacle = never_fits(pool, request);
        return obstacle ? obstacle->problem + "; " + obstacle->remedy : "";
    }
};

Topology with_cards() {
    Topology topology = two_sockets();
    topology.gpus = {{"a0", "Big A100", GpuMake::nvidia, 40 * gib, 0, 16},
                     {"b0", "Big A100", GpuMake::nvidia, 40 * gib, 16, 16},
                     {"b1", "Small T4", GpuMake::nvidia, 16 * gib, 16, 16}};
    return topology;
}

}  // namespace

TEST_CASE_FIXTURE(Box, "a job is packed into the smallest domain, and large ones stay whole") {
    CHECK(pin({.cores = 3}) == "0-2,16-18");
    CHECK(pin({.cores = 2}) == "4-5,20-21");  // in one L3, on the socket already in use
    CHECK(pin({.cores = 1}) == "3,19");       // the tightest hole
    CHECK(pin({.bind = Unit::socket}) == "8-15,24-31");
}

TEST_CASE_FIXTURE(Box, "threads fill a core before they break another") {
    CHECK(pin({.bind = Unit::thread}) == "0");
    CHECK(pin({.bind = Unit::thread}) == "16");
    const Share share = take({.cpus = 3, .within = Unit::l3});
    CHECK(share.pinned.text() == "1-2,17");
    CHECK(share.cores == 2);
}

TEST_CASE_FIXTURE(Box, "without a count, enough whole units are taken to cover the CPUs") {
    const Share share = take({.cpus = 9, .bind = Unit::l3});
    CHECK(share.cpus == 16);
    CHECK(share.memory_nodes.text() == "0");
    CHECK(pin({.bind = Unit::die}) == "8-15,24-31");
}

TEST_CASE_FIXTURE(Box, "memory is booked where the CPUs are, and spills only when it must") {
    CHECK(take({.memory = 10 * gib, .within = Unit::numa}).memory_nodes.text() == "0");
    const Share second = take({.memory = 10 * gib, .cores = 1});
    CHECK(second.memory_nodes.text() == "1");
    CHECK(second.pinned.text() == "8,24");
    CHECK_FALSE(pool.place({.memory = 10 * gib, .within = Unit::numa}));
    CHECK(take({.memory = 10 * gib, .cores = 1}).memory_nodes.text() == "0-1");
}

TEST_CASE_FIXTURE(Box, "a count of CPUs pins nothing, yet leaves no room for too many pins") {
    const Share share = take({.cpus = 29});
    CHECK(share.pinned.empty());
    CHECK(share.cores == 15);
    CHECK_FALSE(pool.place({.cpus = 2, .cores = 2}));
    CHECK(shortage(pool, {.exclusive = true}, {}) == "waits for the whole machine");
    pin({.cores = 1});
    CHECK(pool.nodes().at(1).shared_cpus().text() == "1-15,17-31");
}

TEST_CASE("performance cores go first") {
    Topology hybrid = made_up({{Unit::l2, 2}, {Unit::core, 4}, {Unit::thread, 1}});
    for (Thread& thread : hybrid.threads) thread.tier = thread.id < 6 ? 1 : 0;
    CHECK(Box{hybrid}.pin({.cores = 1}) == "6");
    CHECK(Box{hybrid}.pin({.cores = 3}) == "4,6-7");
}

TEST_CASE_FIXTURE(Box, "what is drained is busy, not impossible") {
    pool.set_drain(1, {.cpus = RangeSet{0}});
    CHECK(pin({.bind = Unit::socket}) == "8-15,24-31");
    CHECK(pin({.cores = 1}) == "1,17");
    CHECK(refusal({.cpus = 32}).empty());
    CHECK(drain_in_the_way(pool, {.cpus = 32}, {}) ==
          "waits for resources that are drained on box");
}

TEST_CASE("cards lie near the job's CPUs and each other") {
    Box box{with_cards()};
    SUBCASE("two") {
        const Share share = box.take({.gpus = 2, .cores = 2});
        CHECK(share.gpus == std::vector<std::string>{"b0", "b1"});
        CHECK(share.memory_nodes.text() == "1");
    }
    SUBCASE("by model") {
        CHECK(box.take({.gpu_model = "t4", .cores = 1}).pinned.text() == "8,24");
    }
    SUBCASE("slices fill one card") {
        for (int count = 0; count < 4; ++count) {
            CHECK(box.take({.gpu_model = "a100", .gpu_memory = 10 * gib}).gpus.front() == "a0");
        }
        CHECK(box.take({.gpu_model = "a100", .gpu_memory = 10 * gib}).gpus.front() == "b0");
        CHECK(box.pool.lacking_extra({.gpus = 1, .gpu_model = "a100"}) == any_gpu);
    }
    SUBCASE("one that is used from outside is avoided") {
        box.pool.set_readings(1,
                              {{.id = "a0", .outsiders = {"python"}, .outside_memory = 35 * gib}});
        CHECK(box.take({.gpu_model = "a100"}).gpus.front() == "b0");
        CHECK_FALSE(box.pool.place({.gpus = 1, .gpu_model = "a100", .gpu_memory = 10 * gib}));
    }
}

TEST_CASE("a refusal names the largest request that could fit") {
    Box box{with_cards()};
    box.pool.set_counted({{"matlab", 2}});
    CHECK(box.refusal({.cpus = 33}) == Mentions{"at most --cpus 32"});
    CHECK(box.refusal({.cores = 17}) == Mentions{"at most --cores 16"});
    CHECK(box.refusal({.cores = 5, .within = Unit::l3}) == Mentions{"at most --cores 4"});
    CHECK(box.refusal({.cpus = 17, .within = Unit::numa}) == Mentions{"largest NUMA node has 16"});
    CHECK(box.refusal({.bind = Unit::socket, .bind_count = 3}) ==
          Mentions{"at most --bind socket:2"});
    CHECK(box.refusal({.bind = Unit::socket, .within = Unit::l3}) == Mentions{"a smaller unit"});
    CHECK(box.refusal({.bind = Unit::l2}) == Mentions{"has no L2 cache"});
    CHECK(box.refusal({.memory = 33 * gib}) == Mentions{"at most --mem 32G"});
    CHECK(box.refusal({.memory = 17 * gib, .within = Unit::numa}) == Mentions{"at most --mem 16G"});
    CHECK(box.refusal({.gpus = 3, .gpu_model = "a100"}) == Mentions{"at most --gpus a100:2"});
    CHECK(box.refusal({.gpu_memory = 41 * gib}) == Mentions{"at most --gpu-mem 40G"});
    CHECK(box.refusal({.gpu_model = "h100"}) == Mentions{"'Big A100' or 'Small T4'"});
    CHECK(box.refusal({.gpu_model = "a10"}) == Mentions{"no GPU of the model 'a10'"});
    CHECK(box.refusal({.use = {{"matlab", 3}}}) == Mentions{"at most --use matlab=2"});
    CHECK(box.refusal({.use = {{"mtalab", 1}}}) == Mentions{"did you mean 'matlab'?"});
}

}  // namespace rmgr
