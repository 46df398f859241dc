#include "tests/sim/control/world.hpp"

#include "core/base/version.hpp"
#include "tests/unit/machines.hpp"

namespace rmgr::sim {

World::World(std::uint64_t seed, const Scenario& chosen, Coverage& total,
             std::ostream* trace_stream)
    : dice(seed), scenario(chosen), coverage(&total), trace(timers, trace_stream) {
    host.config_file = random_config(dice, scenario);
    add_worker("head", {}).start();
    for (std::int64_t number = 1; number <= scenario.remote_nodes; ++number) {
        WorkerInfo introduction{.user = "alice",
                                .has_launcher = scenario.is_shared && !dice.one_in(4),
                                .settings = settings_of(random_config(dice, scenario))};
        if (dice.one_in(2)) introduction.settings.worker.shared = {"/"};
        add_worker(fmt::format("node{}", number), introduction);
    }
    broker.start();
}

FakeWorker& World::add_worker(const std::string& name, std::optional<WorkerInfo> introduction) {
    Machine machine{
        .name = name,
        .memory = dice.pick(4, 8) * gib,
        .most_attempts = dice.pick(3, 12),
        .topology = made_up({{Unit::core, dice.pick(2, 3)}, {Unit::thread, dice.pick(1, 2)}})};
    machine.cpus = std::ssize(machine.topology.threads);
    for (std::int64_t number = 0; scenario.has_gpus && number < 2; ++number) {
        machine.topology.gpus.push_back({.id = fmt::format("GPU-{}-{}", name, number),
                                         .model = "Simulated",
                                         .memory = 8 * gib,
                                         .measured = true,
                                         .number = number});
    }
    if (!introduction) return workers.emplace_back(*this, machine, std::nullopt);
    introduction->version = version();
    introduction->socket = "/run/worker/socket";
    introduction->host = name;
    introduction->opens_scripts = !dice.one_in(8);
    return workers.emplace_back(*this, machine,
                                Join{protocol_version,
                                     oldest_protocol_version,
                                     name,
                                     {},
                                     host.random_hex(16),
                                     *introduction});
}

void World::join(FakeWorker& worker) {
    message::MakeToken request{.secret = host.random_hex(16), .trusted = !has_fault(4)};
    if (scenario.is_shared && has_fault(6)) request.user = "alice";
    if (has_fault(4)) request.lifetime = delay(10s);
    FakeClient::ask(*this, admin(), request,
                    [&worker, request](FakeClient& /*client*/, const message::Reply& reply) {
                        if (const auto* made = std::get_if<message::TokenMade>(&reply))
                            worker.start(request.secret, made->public_key);
                    });
}

FakeWorker& World::any_worker() {
    for (;;) {
        if (FakeWorker& worker = dice.element_of(workers); !worker.is_off()) return worker;
    }
}

Login World::any_user() {
    static constexpr std::array users{"alice", "alice", "alice", "bob", "bob", "carol", "carol"};
    FakeWorker* machine = dice.one_in(5) ? &any_worker() : &workers.front();
    if (!scenario.is_shared) return {"alice", machine};
    return {dice.one_in(30) ? "mallory" : dice.element_of(users), machine};
}

void World::run_for(Duration length) {
    const Duration end = timers.steady() + length;
    while (timers.run_next(end)) {
    }
}

}  // namespace rmgr::sim
