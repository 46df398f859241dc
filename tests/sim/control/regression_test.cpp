// Directed tests of faults that only a few seeds reach.
#include <doctest/doctest.h>

#include "tests/sim/control/quiet_pool.hpp"

namespace rmgr::sim {
namespace {

TEST_CASE_FIXTURE(QuietPool, "a job that waits for another's start starts with it") {
    message::Submit request = new_submit(world, {.command = {"work"}, .cwd = endless_tasks_folder});
    request.hold = true;
    const JobId parent = std::get<message::Submitted>(ask(request)).id.value();
    request = new_submit(world, request.job);
    request.job.request.time_limit = 1h;
    request.job.rules = {.priority = 1, .dependencies = {{Condition::after_start, parent}}};
    const JobId child = std::get<message::Submitted>(ask(request)).id.value();

    std::optional<bool> has_started;
    FakeClient::ask(world, world.admin(),
                    message::Change{message::Action::release, {.ids = {parent}}},
                    [&](FakeClient& /*client*/, const message::Reply& /*reply*/) {
                        has_started = !world.broker.cluster().attempts_of(child).empty();
                    });
    world.run_for(1s);
    CHECK(has_started == true);
}

TEST_CASE_FIXTURE(QuietPool, "`run` hears of its job's end, even if the same batch prunes") {
    message::Submit request = new_submit(world, {.command = {"work"}, .cwd = "/work"});
    request.hold = true;
    request.attachment.emplace();
    std::vector<std::string> replies;
    FakeClient::start(world, world.admin(), [&](FakeClient& client) {
        client.send(request, [&](FakeClient& self, const message::Reply& reply) {
            replies.push_back(name_of_alternative(reply));
            if (replies.size() > 1) return;
            self.send(message::Change{message::Action::cancel});
            self.send(message::Prune{});
        });
    });
    world.run_for(1s);
    CHECK(replies == std::vector<std::string>{"Submitted", "Finished"});
    CHECK(std::get<message::Pruned>(ask(message::Prune{})).ids.size() == 1);
}

TEST_CASE_FIXTURE(QuietPool, "each parent of --after-each needs all the tasks, in any order") {
    const auto submit = [&](const JobSpec& job) { return ask(new_submit(world, job)); };
    JobSpec job{.command = {"work"}, .cwd = "/work"};
    const JobId plain = std::get<message::Submitted>(submit(job)).id.value();
    job.array = "1-4";
    const JobId array = std::get<message::Submitted>(submit(job)).id.value();
    job.array.reset();
    job.rules.dependencies = {{Condition::after_each, array}};
    CHECK(std::holds_alternative<message::Submitted>(submit(job)));
    job.rules.dependencies = {{Condition::after_each, plain}, {Condition::after_each, array}};
    CHECK(std::holds_alternative<message::Failure>(submit(job)));
}

TEST_CASE_FIXTURE(QuietPool, "an array stays queued by its task's own request while another runs") {
    message::Submit request = new_submit(world, {.command = {"work"}, .cwd = endless_tasks_folder});
    request.job.array = "1-2";
    request.own_requests = {{RangeSet{2}, {.require = "cpus > 1000"}}};
    const JobId id = std::get<message::Submitted>(ask(request)).id.value();
    // A scheduling pass holds plain pointers to shapes while it resumes or warns attempts.
    const std::weak_ptr<Shape> shape =
        world.broker.cluster().jobs().at(id).queued_shape()->weak_from_this();
    const message::Change signal{message::Action::signal, {.ids = {id}}, 10};
    REQUIRE(std::get<message::Changed>(ask(signal)).changed.size() == 1);
    CHECK(!shape.expired());
}

// The ledger fails the test if the second attempt starts while the first still runs.
TEST_CASE_FIXTURE(QuietPool, "a task moves away from a silent node only after its lease") {
    JobSpec job{.command = {"work"}, .cwd = endless_tasks_folder, .own_retries = true};
    job.request.prefer = R"(name == "node1")";
    job.rules.retries = 1;
    const JobId id = std::get<message::Submitted>(ask(new_submit(world, job))).id.value();
    REQUIRE(world.workers.back().processes().contains({id, 1, 1}));
    world.workers.back().partition(10min);
    SUBCASE("the broker stays up") {}
    SUBCASE("the broker restarts") {
        world.broker.crash(1ms);
    }
    world.run_for(1min);
    CHECK(world.workers.front().processes().contains({id, 1, 2}));
}

TEST_CASE_FIXTURE(QuietPool, "a retry cannot keep `stop --cancel` from ending the broker") {
    const JobSpec job{.command = {"work"}, .cwd = "/work", .request = {.require = "cpus > 1000"}};
    const JobId id = std::get<message::Submitted>(ask(new_submit(world, job))).id.value();
    std::vector<std::string> replies;
    const auto note = [&](FakeClient& /*client*/, const message::Reply& reply) {
        replies.push_back(name_of_alternative(reply));
    };
    FakeClient::ask(world, world.admin(), message::Stop{.cancel = true}, note);
    FakeClient::ask(world, world.admin(), message::Change{message::Action::retry, {.ids = {id}}},
                    note);
    world.run_for(10s);
    CHECK(replies == std::vector<std::string>{"Failure", "Goodbye"});
}

}  // namespace
}  // namespace rmgr::sim
