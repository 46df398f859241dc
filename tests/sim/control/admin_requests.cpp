#include "tests/sim/control/admin_requests.hpp"

namespace rmgr::sim {
namespace {

// Other users sometimes try what only an admin may do.
void ask_as_admin(World& world, message::Request request) {
    FakeClient::ask(world, world.dice.one_in(6) ? world.any_user() : world.admin(),
                    std::move(request));
}

void clear_node(World& world, const Node& node) {
    const auto ask = [&](const message::Request& request) {
        FakeClient::ask(world, world.admin(), request);
    };
    if (node.drain != Drain{}) ask(message::DrainChange{.node = node.spec.name, .drain = false});
    for (const FakeWorker& worker : world.workers) {
        if (worker.name() == node.spec.name && worker.is_off() && !worker.is_pilot())
            ask(message::GiveUp{node.spec.name, true});
    }
}

}  // namespace

void drain_node(World& world) {
    Dice& dice = world.dice;
    message::DrainChange request{.node = world.any_worker().name(), .drain = dice.one_in(3)};
    if (dice.one_in(3)) request.cpus = RangeSet{dice.pick(0, 2)};
    if (world.scenario.has_gpus && dice.one_in(3)) request.gpus = {"0"};
    ask_as_admin(world, request);
}

void change_reservations(World& world) {
    Dice& dice = world.dice;
    if (!world.scenario.has_policies || !world.broker.is_running()) return;
    if (const auto& all = world.broker.cluster().reservations(); !all.empty() && dice.one_in(2)) {
        ask_as_admin(world, message::Unreserve{dice.element_of(all).id});
        return;
    }
    const WallTime begin = world.timers.wall() + dice.pick(0, 10) * 1s;
    message::Reserve request{.token = world.host.random_hex(8),
                             .begin = begin,
                             .end = begin + dice.pick(1, 20) * 1s,
                             .cpus = dice.pick(0, 2),
                             .gpus = world.scenario.has_gpus ? dice.pick(0, 1) : 0};
    if (!dice.one_in(4)) request.nodes = {world.any_worker().name()};
    if (dice.one_in(2)) request.users = {"alice"};
    ask_as_admin(world, request);
}

void reload_config(World& world) {
    world.host.config_file = random_config(world.dice, world.scenario);
    ask_as_admin(world, message::Reload{});
}

void stop_broker(World& world) {
    const message::Stop stop{.cancel = world.dice.one_in(3), .restarting = world.dice.one_in(2)};
    if (world.dice.one_in(3)) {
        world.broker.receive(control::Shutdown{{.restarting = stop.restarting}});
        return;
    }
    ask_as_admin(world, stop);
}

void give_up_node(World& world) {
    const FakeWorker* worker = &world.dice.element_of(world.workers);
    for (const FakeWorker& other : world.workers) {
        if (other.is_partitioned()) worker = &other;
    }
    ask_as_admin(world, message::GiveUp{worker->name(), world.dice.one_in(2)});
}

void revoke_token(World& world) {
    ask_as_admin(world, message::RevokeToken{world.dice.pick(1, 8)});
}

void control_site(World& world) {
    using enum message::SiteAction;
    static constexpr std::array actions{pause, resume, resume, resume, test, end_test};
    const Login login = world.any_user();
    if (world.dice.one_in(8)) {
        FakeClient::ask(world, login, message::RegisterBorrower{{.name = "laptop", .waiting = 1}});
    } else if (world.scenario.has_sites) {
        FakeClient::ask(world, login,
                        message::ControlSite{world.dice.one_in(2) ? "campus" : "cloud",
                                             world.dice.element_of(actions)});
    }
}

void clear_obstacles(World& world) {
    using message::Action;
    if (!world.broker.is_running()) return;
    const ClusterState& cluster = world.broker.cluster();
    for (const auto& [id, node] : cluster.pool().nodes()) clear_node(world, node);
    for (const JobId id : world.ledger.unfinished_jobs()) {
        const auto change = [&](Action action) {
            FakeClient::ask(world, world.admin(), message::Change{action, {.ids = {id}}});
        };
        const Job& job = cluster.jobs().at(id);
        if (job.tasks.counts.held > 0) change(Action::release);
        if (job.tasks.counts.paused > 0) change(Action::resume);
        // No node that exists now can run such a job.
        if (cluster.next_task(job) && job.is_parked() && world.dice.one_in(4))
            change(Action::cancel);
    }
}

}  // namespace rmgr::sim
