// Directed tests of things that happen in one and the same batch.
#include <doctest/doctest.h>

#include "tests/sim/control/quiet_pool.hpp"

namespace rmgr::sim {
namespace {

TEST_CASE_FIXTURE(QuietPool, "a job that waits for another's start starts with it") {
    message::Submit request = new_submit(world, {.command = {"work"}, .cwd = long_tasks_folder});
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

}  // namespace
}  // namespace rmgr::sim
