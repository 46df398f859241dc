#include "tests/sim/control/simulation.hpp"

#include "tests/sim/control/admin_requests.hpp"
#include "tests/sim/control/faults.hpp"
#include "tests/sim/control/history_check.hpp"
#include "tests/sim/control/job_requests.hpp"

namespace rmgr::sim {
namespace {

void join_workers(World& world) {
    for (FakeWorker& worker : world.workers) {
        if (!worker.is_started() && !worker.is_pilot() && !worker.is_off()) world.join(worker);
    }
}

struct Activity {
    std::int64_t weight;
    void (*start)(World&);
    bool adds_jobs = false;
};

constexpr auto activities = std::to_array<Activity>({
    {50, submit_job, true}, {8, submit_rows, true},   {6, submit_many, true}, {12, run_job, true},
    {80, change_jobs},      {4, prune_jobs},          {12, wait_for_jobs},    {50, ask_for_report},
    {6, drain_node},        {5, change_reservations}, {5, reload_config},     {1, stop_broker},
    {6, give_up_node},      {2, revoke_token},        {6, control_site},      {10, join_workers},
    {3, crash_broker},      {2, cut_power},           {25, fail_writes},      {3, fill_disk},
    {1, move_wall_clock},   {2, stop_processes},      {10, disturb_machine},  {6, use_desktop},
});

// A longer queue would make each step slower, and would show nothing new.
constexpr std::size_t max_unfinished_jobs = 25;

// Each seed leaves some activities out, because one that is always present can hide a fault.
void run_activities(World& world, std::int64_t steps) {
    std::vector<Activity> choices;
    for (const Activity& activity : activities) {
        if (activity.start == submit_job || !world.dice.one_in(8))
            choices.insert(choices.end(), static_cast<std::size_t>(activity.weight), activity);
    }
    join_workers(world);
    while (world.broker.steps() < steps) {
        const Activity& activity = world.dice.element_of(choices);
        if (!activity.adds_jobs || world.ledger.unfinished_jobs().size() < max_unfinished_jobs) {
            activity.start(world);
        } else {
            clear_obstacles(world);
        }
        world.run_for(world.delay(world.dice.one_in(3) ? 1ms : 600ms));
    }
}

// Returns something that is still to end.
std::optional<std::string> unfinished_work(World& world) {
    if (!world.broker.is_running()) return "the broker is down";
    if (const auto jobs = world.ledger.unfinished_jobs(); !jobs.empty())
        return fmt::format("job {}", jobs.front());
    if (!world.broker.clients().empty())
        return fmt::format("client {}", world.broker.clients().begin()->first);
    for (const FakeWorker& worker : world.workers) {
        if (!worker.processes().empty()) return "an attempt on " + worker.name();
    }
    Store& store = world.disk.committed();
    if (!world.site.is_empty() || !store.pilots().live().empty()) return "a pilot";
    if (!store.rows().unclaimed().empty()) return "rows without a job";
    if (!store.notifications().jobs().empty()) return "a notification";
    if (!world.broker.is_idle()) return "the control plane asks for another step";
    return std::nullopt;
}

void finish_all_work(World& world) {
    world.trace.note("the faults end");
    world.has_faults = false;
    world.disk.faults = {};
    const Duration deadline = world.timers.steady() + 30min;
    while (const auto work = unfinished_work(world)) {
        require(world.timers.steady() < deadline, "all work ends once the faults do", *work);
        join_workers(world);
        clear_obstacles(world);
        world.run_for(10s);
    }
}

}  // namespace

std::int64_t simulate(std::uint64_t seed, std::int64_t steps, Coverage& coverage,
                      std::ostream* trace) {
    World world{seed, scenario_of(seed), coverage, trace};
    world.has_faults = true;
    run_activities(world, steps);
    finish_all_work(world);
    world.ledger.check_acknowledged_jobs();
    check_history(world);
    return world.broker.steps();
}

}  // namespace rmgr::sim
