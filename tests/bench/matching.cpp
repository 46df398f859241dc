// Prints how many one-core jobs a second are placed on a pool of 128-thread nodes, each with its
// own graph. The pool is filled to half, with one job in three ending meanwhile to leave holes.
#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <span>
#include <vector>

#include "core/pool/pool.hpp"
#include "tests/unit/machines.hpp"

namespace rmgr {
namespace {

double jobs_a_second(NodeId nodes) {
    Pool pool;
    for (NodeId id = 1; id <= nodes; ++id) {
        pool.describe(id, spec_of(made_up({{Unit::socket, 2},
                                           {Unit::numa, 2},
                                           {Unit::l3, 2},
                                           {Unit::l2, 8},
                                           {Unit::core, 1},
                                           {Unit::thread, 2}}),
                                  64 * gib));
        pool.set_online(id, true);
    }
    const std::int64_t jobs = nodes * 48;
    std::vector<Allocation> running;
    const auto began = std::chrono::steady_clock::now();
    for (std::int64_t job = 0; job < jobs; ++job) {
        running.push_back(pool.place({.cores = 1}).value());
        pool.book(running.back(), true);
        if (job % 3 != 2) continue;
        std::swap(running[static_cast<std::size_t>(job * 7919) % running.size()], running.back());
        pool.release(running.back(), true);
        running.pop_back();
    }
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    return static_cast<double>(jobs) / took.count();
}

}  // namespace
}  // namespace rmgr

// NOLINTNEXTLINE(bugprone-exception-escape): a job that does not fit should end it loudly
int main(int count, char** words) {
    const std::span arguments{words, static_cast<std::size_t>(count)};
    const auto nodes = rmgr::parse_integer(arguments.back());
    if (!nodes || *nodes < 1) {
        std::fputs("usage: rmgr-bench-matching NODES\n", stderr);
        return 2;
    }
    std::puts(fmt::format("{:.0f}", rmgr::jobs_a_second(*nodes)).c_str());
}
