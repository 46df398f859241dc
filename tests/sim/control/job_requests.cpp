#include "tests/sim/control/job_requests.hpp"

#include <algorithm>

namespace rmgr::sim {
namespace {

Selector random_selector(World& world) {
    Dice& dice = world.dice;
    Selector select;
    if (dice.one_in(5)) select.states = {dice.element_of(every_state)};
    if (dice.one_in(10)) {
        select.name = "o?e";
        select.active_since = world.timers.wall() - 5s;
        return select;
    }
    const JobId id = any_job(world);
    select.ids = {id};
    if (dice.one_in(6)) select.tasks = {{id, dice.pick(1, 3), dice.pick(3, 20)}};
    if (dice.one_in(8)) select.ids.push_back(any_job(world));
    return select;
}

JobEdit random_edit(World& world) {
    Dice& dice = world.dice;
    static constexpr std::array fields{"priority", "cpus",  "memory_bytes", "max_running",
                                       "retries",  "begin", "name",         "notify",
                                       "command",  "queue", "time_limit_s", "time_limit_s"};
    JobEdit edit{.values = {.name = "edited",
                            .command = {"other-work"},
                            .request = {.cpus = dice.pick(1, 3),
                                        .memory = dice.pick(1, 3) * gib,
                                        .time_limit = dice.pick(1, 10) * 1s},
                            .rules = {.priority = dice.pick(-1, 1),
                                      .begin = world.timers.wall() + 1s,
                                      .max_running = dice.pick(1, 3),
                                      .retries = dice.pick(0, 2)},
                            .notify = "true",
                            .queue = dice.one_in(2) ? "idle" : "default"},
                 .changed = {dice.element_of(fields)}};
    if (edit.changed.front() == "time_limit_s" && dice.one_in(2)) edit.relative = edit.changed;
    return edit;
}

message::Request random_query(World& world) {
    using namespace message;
    Dice& dice = world.dice;
    const JobId id = any_job(world);
    switch (dice.pick(0, 21)) {
        case 0:
        case 1:
            return List{
                .select = dice.one_in(2) ? random_selector(world) : Selector{.ended = false},
                .newest_first = dice.one_in(2),
                .tasks = dice.one_in(2),
                .brief = dice.one_in(3)};
        case 2: return Select{random_selector(world)};
        case 3: return Count{{random_selector(world)}};
        case 4: return TaskStates{id};
        case 5: return Events{.ids = {id}, .last = 5, .wait = dice.one_in(2)};
        case 6: return Events{.last = 0, .wait = true};
        case 7: return Resources{.layouts = true};
        case 8: return Status{};
        case 9: return UsageQuery{};
        case 10: return OfferQuery{};
        case 11: return Tokens{};
        case 12: return CheckPool{};
        case 13: return Unenforced{{world.any_worker().name()}};
        case 14: return ListPilots{};
        case 15: return ListNested{};
        case 16:
            return OpenRoute{dice.one_in(2) ? RoutePurpose::read_log : RoutePurpose::instance,
                             {id}};
        case 17:
        case 18: return Inspect{id};
        default: return Why{id};
    }
}

}  // namespace

JobId any_job(World& world) {
    const std::vector<JobId> live = world.ledger.unfinished_jobs();
    if (!live.empty() && !world.dice.one_in(3)) return world.dice.element_of(live);
    return std::max<JobId>(world.ledger.last_job() - world.dice.pick(-1, 15), 1);
}

void change_jobs(World& world) {
    using enum message::Action;
    static constexpr std::array actions{cancel, cancel, signal, hold, release, release, pause,
                                        resume, resume, edit,   edit, retry,   retry,   requeue};
    Dice& dice = world.dice;
    message::Change request{.action = dice.element_of(actions),
                            .select = random_selector(world),
                            .signal = dice.pick(9, 10),
                            .hold = dice.one_in(4)};
    if (request.action == edit || (request.action == retry && dice.one_in(4)))
        request.amendment = random_edit(world);
    if (request.action == retry && dice.one_in(2)) request.environment = {"PATH=/bin"};
    if (request.action == retry && dice.one_in(4))
        request.scripts = {{"/work/job.sh", 0, "#!/bin/bash\nnew-work\n"}};
    FakeClient::ask(world, world.any_user(), request);
}

void prune_jobs(World& world) {
    const Selector select = world.dice.one_in(2) ? random_selector(world) : Selector{};
    const Login login = world.dice.one_in(2) ? world.any_user() : world.admin();
    FakeClient::ask(world, login,
                    message::Prune{.select = select, .dry_run = world.dice.one_in(4)});
}

void send_wait(FakeClient& client, const message::Wait& request) {
    client.send(request, [request](FakeClient& self, const message::Reply& reply) {
        const auto* news = std::get_if<message::WaitUpdate>(&reply);
        if (news != nullptr && news->remaining > 0) return;
        if (news != nullptr && request.tasks.empty()) {
            request.ids.for_each([&](JobId id) {
                require(self.world().broker.cluster().find(id) == nullptr ||
                            self.world().ledger.was_retried(id),
                        "a wait ends only after its jobs", id);
            });
        }
        self.exit();
    });
}

void wait_for_jobs(World& world) {
    const JobId id = any_job(world);
    message::Wait request{.ids = {id, id + world.dice.pick(0, 1)},
                          .progress = world.dice.one_in(2)};
    if (world.dice.one_in(4)) request.tasks = {{id, 2, 3}};
    const auto client = FakeClient::start(
        world, world.any_user(), [request](FakeClient& self) { send_wait(self, request); });
    if (!world.dice.one_in(4)) return;
    const Duration patience = world.delay(3s);
    world.timers.after(patience, [client] { client->cancel_last_wait(); });
    client->exit_after(patience + 1s);
}

void ask_for_report(World& world) {
    const message::Request request = random_query(world);
    FakeClient::ask(world, world.any_user(), request)->exit_after(10s);
}

}  // namespace rmgr::sim
