#include "tests/sim/control/faults.hpp"

namespace rmgr::sim {
namespace {

// The power goes as soon as that would lose a commit, or else after `checks` more checks.
void cut_power_soon(World& world, std::int64_t checks) {
    if (!world.has_faults) return;
    if (checks > 0 && !world.disk.could_lose_commits()) {
        world.timers.after(world.delay(40ms),
                           [&world, checks] { cut_power_soon(world, checks - 1); });
        return;
    }
    world.trace.note("the power is cut");
    if (world.broker.is_running()) world.broker.crash(world.delay(5s));
    for (FakeWorker& worker : world.workers) {
        if (worker.is_local() || (!worker.is_pilot() && world.dice.one_in(3))) worker.reboot({});
    }
    world.disk.cut_power();
}

void hold_flag(World& world, bool& flag, Duration longest) {
    flag = true;
    world.timers.after(world.delay(longest), [&flag] { flag = false; });
}

}  // namespace

void crash_broker(World& world) {
    if (!world.broker.is_running()) return;
    switch (world.dice.pick(0, 2)) {
        case 0: world.broker.crash_while_sending(); break;
        case 1: world.disk.faults.crashes_before_sync = true; break;
        default: world.broker.crash(world.delay(world.dice.one_in(4) ? 40s : 2s));
    }
}

void cut_power(World& world) {
    world.disk.expect_power_cut();
    if (world.dice.one_in(4)) world.disk.faults.crashes_before_sync = true;
    cut_power_soon(world, 200);
}

void fail_writes(World& world) {
    FakeDisk::Faults& faults = world.disk.faults;
    if (world.dice.one_in(2)) {
        faults.failing_commits = world.dice.pick(1, 3);
    } else {
        faults.rows_until_failure = world.dice.pick(0, 20);
    }
}

void fill_disk(World& world) {
    FakeDisk::Faults& faults = world.disk.faults;
    if (world.dice.one_in(2)) {
        hold_flag(world, faults.is_broken, world.dice.one_in(5) ? 30s : 3s);
    } else {
        faults.rows_until_failure = 0;
        hold_flag(world, faults.is_full, 3s);
    }
}

// After a week, the environments of failed jobs are erased too.
void move_wall_clock(World& world) {
    const std::chrono::seconds distance =
        world.dice.one_in(3) ? std::chrono::days{8} : world.dice.pick(-30, 30) * 1s;
    world.trace.note(fmt::format("the wall clock moves by {} s", distance.count()));
    world.timers.move_wall_clock(distance);
    world.broker.set_alarm();
}

void stop_processes(World& world) {
    FakeWorker& worker = world.any_worker();
    if (world.dice.one_in(2)) {
        worker.send(StoppedExecutors{{{"executor", 101}}});
        world.timers.after(world.delay(10s), [&worker] { worker.send(StoppedExecutors{}); });
        return;
    }
    world.broker.receive(control::ChildrenStopped{{{"worker", 100}}});
    if (world.dice.one_in(8)) FakeClient::ask(world, world.admin(), message::Stop{.cancel = true});
    world.timers.after(world.delay(3s),
                       [&world] { world.broker.receive(control::ChildrenStopped{}); });
}

void disturb_machine(World& world) {
    Dice& dice = world.dice;
    FakeWorker& worker = world.any_worker();
    if (worker.is_local() || dice.one_in(4)) {
        worker.restart();
    } else if (!dice.one_in(3)) {
        worker.partition(world.delay(dice.one_in(2) ? 60s : 5s));
    } else if (worker.is_pilot() || dice.one_in(6)) {
        worker.switch_off();
    } else {
        worker.reboot(world.delay(20s));
    }
}

void use_desktop(World& world) {
    FakeWorker& worker = world.any_worker();
    worker.set_in_use(true);
    world.timers.after(world.delay(8s), [&worker] { worker.set_in_use(false); });
}

}  // namespace rmgr::sim
