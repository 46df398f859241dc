#include <doctest/doctest.h>

#include <numeric>
#include <random>

#include "cmd/api/instance/allocation.hpp"
#include "cmd/node/pilot/site_scripts.hpp"
#include "core/config/declared_gpus.hpp"
#include "core/sites/pilot_demand.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;
using Targets = std::vector<std::int64_t>;

struct JobQueries {
    Queue queue;
    Subqueue subqueue{.queue = &queue};
    SiteSettings small{.cpus = 4, .memory = 8 * gib, .max_pilots = 10};
    SiteSettings large{.cpus = 16, .gpus = 2, .time = 1h, .max_pilots = 10};
    std::vector<Supply> sites{Supply{Site{"small", &small}}, Supply{Site{"large", &large}}};

    Targets targets(std::int64_t tasks, const Request& request = {},
                    std::optional<Duration> waited = {}) {
        return pilots_to_queue(std::vector{Backlog{request, &subqueue, tasks, waited}}, sites);
    }
};

TEST_CASE_FIXTURE(JobQueries, "tasks are shared among the sites that suit them") {
    CHECK(pilots_to_queue({}, sites) == Targets{0, 0});
    CHECK(targets(64) == Targets{8, 2});
    CHECK(targets(1) == Targets{1, 1});
    CHECK(targets(9, {.site = "Small, other"}) == Targets{3, 0});
    CHECK(targets(5, {.cpus = 8}) == Targets{0, 3});
    CHECK(targets(5, {.gpus = 1}) == Targets{0, 3});
    CHECK(targets(5, {.memory = 4 * gib, .time_limit = 2h}) == Targets{3, 0});
    CHECK(targets(8, {.require = "cpus < 8 && arch == 'vax'"}) == Targets{2, 0});
    CHECK(targets(1, {.node_count = 3}) == Targets{3, 3});
    CHECK(targets(1, {.node_count = 11}) == Targets{0, 0});
}

TEST_CASE_FIXTURE(JobQueries, "idle pilots count, and a closed or full site passes its share on") {
    sites[0].running = sites[0].idle = 3;
    CHECK(targets(64) == Targets{5, 2});
    sites[0].running = 10;
    CHECK(targets(64) == Targets{0, 4});
    sites[0] = {sites[0].site, false};
    CHECK(targets(64) == Targets{0, 4});
    large.max_queued = 3;
    CHECK(targets(64) == Targets{0, 3});
}

TEST_CASE_FIXTURE(JobQueries, "a job that could run at home waits out the site's delay") {
    large.delay = 1min;
    CHECK(targets(16, {}, 9s) == Targets{0, 0});
    CHECK(targets(16, {}, 10s) == Targets{4, 0});
    CHECK(targets(16, {}, 1min) == Targets{2, 1});
}

TEST_CASE_FIXTURE(JobQueries,
                  "targets cover the demand with less than a pilot to spare at a site") {
    std::mt19937 random{8};  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed): repeatable
    small.max_pilots = small.max_queued = large.max_pilots = large.max_queued = 1000;
    for (int round = 0; round < 500; ++round) {
        std::vector<Backlog> backlog;
        std::int64_t cpus = 0;
        for (auto count = random() % 6; count > 0; --count) {
            backlog.push_back({Request{.cpus = std::int64_t{1} << (random() % 5)}, &subqueue,
                               static_cast<std::int64_t>(random() % 90)});
            cpus += backlog.back().request.cpus * backlog.back().tasks;
        }
        const Targets pilots = pilots_to_queue(backlog, sites);
        const std::int64_t spare = (pilots[0] * small.cpus) + (pilots[1] * large.cpus) - cpus;
        CHECK((spare >= 0 && spare < small.cpus + large.cpus));
    }
}

TEST_CASE("a listing is read past other jobs and a login's greeting") {
    const SiteScripts scripts{
        SubmitterRun{"a", SiteSettings{.kind = SiteKind::htcondor}, "rmgr-ab-"}, "/bin/rmgr"};
    const auto pilots = scripts.read_list(
        "Welcome to the cluster\nrmgr-cd-1 7 1 undefined\nrmgr-ab-2 8 1 undefined\nrmgr-ab-3 9 5 "
        "over its memory\nrmgr-ab-4 $(x) 1\n");
    REQUIRE(pilots.size() == 2);
    CHECK(
        (pilots[0].id == 2 && pilots[0].batch_id == "8" && !pilots[0].stuck && !pilots[0].detail));
    CHECK((pilots[1].stuck && pilots[1].detail == "over its memory"));
}

TEST_CASE("Slurm's counts of CPUs") {
    CHECK(read_slurm_counts("4(x2),8") == Targets{4, 4, 8});
    for (const char* text : {"", "0", "4(x)", "4(x99999999)", "four"})
        CHECK_THROWS(read_slurm_counts(text));
}

TEST_CASE("cards are chosen by id, by the start of a UUID, or by number") {
    const auto kept = [](const std::vector<std::string>& wanted) {
        std::vector<Gpu> gpus{{"GPU-aa11"}, {"GPU-bb22"}, {"0"}};
        keep_only(gpus, wanted);
        return std::accumulate(
            gpus.begin(), gpus.end(), std::string{},
            [](const std::string& text, const Gpu& gpu) { return text + gpu.id; });
    };
    CHECK(kept({}).empty());
    CHECK(kept({"GPU-aa", "9"}) == "GPU-aa11");
    CHECK(kept({"1", "0"}) == "GPU-bb220");
}

}  // namespace
}  // namespace rmgr
