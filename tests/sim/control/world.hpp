// Everything in one simulation: the real control plane and store, and fakes of all that is around
// them. One seed decides all that happens.
#pragma once

#include <deque>
#include <functional>
#include <ostream>
#include <string>

#include "tests/sim/control/coverage.hpp"
#include "tests/sim/control/fake_broker.hpp"
#include "tests/sim/control/fake_client.hpp"
#include "tests/sim/control/fake_disk.hpp"
#include "tests/sim/control/fake_host.hpp"
#include "tests/sim/control/fake_site.hpp"
#include "tests/sim/control/fake_worker.hpp"
#include "tests/sim/control/ledger.hpp"
#include "tests/sim/control/require.hpp"
#include "tests/sim/control/scenario.hpp"
#include "tests/sim/control/timers.hpp"
#include "tests/sim/control/trace.hpp"
#include "tests/sim/dice.hpp"

namespace rmgr::sim {

struct World {
    // The broker and the local worker start. The remote machines wait for a token.
    World(std::uint64_t seed, const Scenario& chosen, Coverage& total, std::ostream* trace_stream);
    World(const World&) = delete;
    World& operator=(const World&) = delete;
    ~World() = default;

    // Without an introduction, this adds the local worker.
    FakeWorker& add_worker(const std::string& name, std::optional<WorkerInfo> introduction);
    // Has an admin make a token, and starts the worker with it.
    void join(FakeWorker& worker);
    FakeWorker& any_worker();

    [[nodiscard]] std::string instance_user() const {
        return scenario.is_shared ? "rmgr" : "alice";
    }
    Login any_user();
    Login admin() { return {scenario.is_shared ? "root" : "alice", &workers.front()}; }

    // Returns a random delay that is above zero, and at most `longest`.
    Duration delay(Duration longest) { return Duration{dice.pick(1, longest.count())}; }
    bool has_fault(std::int64_t one_in) { return has_faults && dice.one_in(one_in); }
    void run_for(Duration length);

    Dice dice;
    Scenario scenario;
    Coverage* coverage;
    bool has_faults = false;
    // The next batch shows that the local worker was stopped or continued, even if it fails.
    bool is_stop_unapplied = false;
    bool expects_internal_errors = false;
    // A test can set this to decide how the attempts of jobs end.
    std::function<void(Result&)> edit_result;
    std::vector<std::string> log;

    Timers timers;
    Trace trace;
    FakeHost host{dice};
    FakeDisk disk{timers};
    Ledger ledger{*this};
    FakeSite site{*this};
    std::deque<FakeWorker> workers;  // The first is the local one.
    FakeBroker broker{*this};
};

}  // namespace rmgr::sim
