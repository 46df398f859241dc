// rmgr-sim runs the tests of this folder, or with --seed only the seeds that it is given.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <iostream>
#include <sstream>

#include "core/base/units.hpp"
#include "tests/sim/control/simulation.hpp"

namespace rmgr::sim {
namespace {

struct Options {
    std::int64_t seed = 1;
    std::int64_t seeds = 1;
    std::int64_t steps = 1500;
    bool prints_trace = false;
};

// Returns the number of seeds that have failed.
std::int64_t run_seeds(const Options& options, Coverage& coverage) {
    std::int64_t failures = 0;
    std::int64_t steps = 0;
    for (std::int64_t seed = options.seed; seed < options.seed + options.seeds; ++seed) {
        try {
            steps += simulate(static_cast<std::uint64_t>(seed), options.steps, coverage,
                              options.prints_trace ? &std::cout : nullptr);
        } catch (const std::exception& error) {
            ++failures;
            std::cout
                << fmt::format(
                       "seed {0} has failed: {1}\n  rmgr-sim --seed={0} --steps={2} --trace\n",
                       seed, error.what(), options.steps)
                << std::flush;
        }
    }
    std::cout << fmt::format("{} of {} seeds passed, with {} steps\n", options.seeds - failures,
                             options.seeds, steps);
    return failures;
}

bool read_option(std::string_view word, std::string_view prefix, std::int64_t& value) {
    const auto number =
        word.starts_with(prefix) ? parse_integer(word.substr(prefix.size())) : std::nullopt;
    value = number.value_or(value);
    return number.has_value();
}

TEST_CASE("the invariants hold whatever fails, and every message is exercised") {
    Coverage coverage;
    CHECK(run_seeds({.seeds = 25}, coverage) == 0);
    for (const std::string& name : coverage.missing()) FAIL_CHECK("no seed has exercised " << name);
}

TEST_CASE("the same seed gives the same inputs and outputs") {
    const auto trace_of = [](std::uint64_t seed) {
        Coverage coverage;
        std::ostringstream trace;
        simulate(seed, 500, coverage, &trace);
        return trace.str();
    };
    for (std::uint64_t seed = 1; seed <= 3; ++seed) {
        CAPTURE(seed);
        const std::string first = trace_of(seed);
        CHECK(first.size() > 100'000);
        CHECK((first == trace_of(seed)));
    }
}

}  // namespace
}  // namespace rmgr::sim

int main(int count, char** words) {
    using namespace rmgr::sim;
    if (count == 1 || !std::string_view{words[1]}.starts_with("--seed="))
        return doctest::Context{count, words}.run();
    Options options;
    for (const std::string_view word : std::span{words + 1, words + count}) {
        options.prints_trace = options.prints_trace || word == "--trace";
        if (word == "--trace" || read_option(word, "--seed=", options.seed) ||
            read_option(word, "--seeds=", options.seeds) ||
            read_option(word, "--steps=", options.steps))
            continue;
        std::cerr << "usage: rmgr-sim --seed=FIRST [--seeds=COUNT] [--steps=COUNT] [--trace]\n";
        return 2;
    }
    Coverage coverage;
    return run_seeds(options, coverage) == 0 ? 0 : 1;
}
