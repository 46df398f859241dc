// Directed tests of what the control plane does when a batch fails.
#include <doctest/doctest.h>

#include "tests/sim/control/quiet_pool.hpp"

namespace rmgr::sim {
namespace {

TEST_CASE_FIXTURE(QuietPool, "a result that meets a bug is set aside, and the broker goes on") {
    world.expects_internal_errors = true;
    Result bad{.state = JobState::succeeded};
    SUBCASE("in the engine") {
        bad = {.state = JobState::failed, .reason = static_cast<Reason>(200)};
    }
    SUBCASE("in the store") {
        bad.detail = FakeDisk::poison;
    }
    const auto succeed = std::exchange(world.edit_result, [&](Result& result) { result = bad; });
    const JobRecord job = run_on("head");
    CHECK(job.reason == Reason::lost);
    CHECK(job.detail.value_or("").find("internal error") != std::string::npos);
    CHECK(log_lines_with("internal error") == 1);
    CHECK(world.workers.front().processes().empty());

    world.edit_result = succeed;
    CHECK(run_on("head").state == JobState::succeeded);
}

TEST_CASE_FIXTURE(QuietPool, "a failed reload keeps the old config") {
    const Config old = world.broker.control().config();
    Config changed = old;
    changed.pool.listen = ":7002";
    changed.resources.cpus = 1;
    changed.policies.queues["new"] = {};
    world.host.config_file = changed;
    SUBCASE("the file has a mistake") {
        world.host.config_file.reset();
    }
    SUBCASE("the address is in use") {
        world.host.config_file->pool.listen = FakeHost::busy_address;
    }
    SUBCASE("the commit fails") {
        world.disk.faults.failing_commits = 2;
    }

    const std::string before = visible_state(world.broker.control(), world.timers.wall());
    CHECK(is_refused(message::Reload{}));
    CHECK(visible_state(world.broker.control(), world.timers.wall()) == before);
    CHECK(world.host.address == old.pool.listen);
    CHECK(!world.broker.cluster().policies().queues.contains("new"));

    world.host.config_file = changed;
    CHECK(!is_refused(message::Reload{}));
    CHECK(world.host.address == ":7002");
    CHECK(world.broker.cluster().pool().nodes().at(local_node).spec.capacity.cpus == 1);
}

TEST_CASE_FIXTURE(QuietPool, "a node whose removal cannot be stored stays, and runs jobs") {
    const auto connection = world.workers.back().connection();
    world.disk.faults.failing_commits = 2;
    CHECK(is_refused(message::GiveUp{"node1", true}));
    CHECK(world.workers.back().connection() == connection);
    CHECK(run_on("node1").state == JobState::succeeded);

    CHECK(std::get<message::GivenUp>(ask(message::GiveUp{"node1", true})).removed);
    CHECK(world.broker.cluster().pool().nodes().size() == 1);
}

TEST_CASE_FIXTURE(QuietPool, "a failure counts once against its node, however many commits fail") {
    world.host.config_file->pool.drain_after = 2;
    REQUIRE(!is_refused(message::Reload{}));
    const auto fail_there_and_succeed_here = [&] {
        const auto succeed = std::exchange(world.edit_result, [&](Result& result) {
            result = {.state = JobState::failed, .reason = Reason::launch};
            world.disk.faults.failing_commits = 3;
        });
        REQUIRE(run_on("node1").reason == Reason::launch);
        world.edit_result = succeed;
        REQUIRE(run_on("head").state == JobState::succeeded);
    };
    const auto is_drained = [&] {
        return world.broker.cluster().pool().nodes().at(world.workers.back().node()).drain.whole;
    };
    fail_there_and_succeed_here();
    CHECK(world.disk.rollbacks() == 3);
    CHECK(!is_drained());
    fail_there_and_succeed_here();
    CHECK(is_drained());
}

}  // namespace
}  // namespace rmgr::sim
