// Trees of jobs that wait for their children, on the real engine and with random faults.
#include <doctest/doctest.h>

#include <algorithm>
#include <stdexcept>

#include "core/engine/engine.hpp"
#include "core/why/deadlock.hpp"
#include "tests/sim/dice.hpp"
#include "tests/unit/machines.hpp"

namespace rmgr::sim {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t node_cpus = 4;

void require(bool holds, const char* invariant) {
    if (!holds) throw std::logic_error{invariant};
}

class Families {
public:
    explicit Families(std::uint64_t seed) : dice_(seed), node_count_(dice_.pick(1, 2)) {
        policies_.scheduler.policy = static_cast<Policy>(dice_.pick(0, 4));
        policies_.scheduler.pass_grace = 5s;
        QueueSettings& queue = policies_.queues["default"];
        if (dice_.one_in(3)) queue.user_caps.cpus = node_cpus;
        if (dice_.one_in(3)) queue.caps.running = dice_.pick(1, 3);
        restart();
        for (int count = 0; count < 8; ++count) submit(dice_.one_in(2) ? "one" : "other", 2);
    }

    // Returns the most loans that there were at once.
    std::size_t run() {
        std::size_t most_loans = 0;
        for (int round = 0; !cluster().jobs().empty(); ++round) {
            require(round < 5000, "every job ends");
            now_ = {now_.wall + 1s, now_.steady + 1s};
            engine_.advance(now_);
            if (round < 100) cause_trouble();
            for (const auto& [key, attempt] : std::map{cluster().attempts()}) {
                if (!attempt.paused && dice_.one_in(2)) act(key);
                if (attempt.paused && dice_.one_in(4)) engine_.resume({key.job});
            }
            engine_.set_waits(waits_);
            engine_.take_transitions();
            engine_.schedule();
            check();
            most_loans = std::max(most_loans, cluster().loans().size());
        }
        return most_loans;
    }

private:
    [[nodiscard]] const ClusterState& cluster() const { return engine_.cluster(); }

    JobId submit(const std::string& user, std::int64_t generations) {
        SchedulingSpec plan{.request = {.cpus = dice_.one_in(2) ? dice_.pick(1, node_cpus) : 1}};
        plan.owner.user = user;
        if (dice_.one_in(5)) plan.request.bind = Unit::core;
        if (dice_.one_in(12)) plan.request = {.exclusive = true};
        if (dice_.one_in(8)) plan.request.node_count = plan.request.pins() ? 1 : node_count_;
        if (plan.request.node_count > 1) plan.request.cpus = 1;
        if (dice_.one_in(2)) plan.request.time_limit = dice_.pick(1, 9) * 1h;
        if (dice_.one_in(2)) plan.request.memory = mib;
        generations_[++last_id_] = generations;
        engine_.submit(last_id_, plan, false);
        return last_id_;
    }

    void act(const AttemptKey& key) {
        const std::string user = cluster().jobs().at(key.job).subqueue().owner.user;
        if (const auto generations = std::exchange(generations_[key.job], 0); generations > 0) {
            for (auto count = dice_.pick(0, 2); count > 0; --count)
                waits_[key].add(submit(user, generations - 1));
        }
        if (!is_waiting(key)) end(key);
    }

    [[nodiscard]] bool is_waiting(const AttemptKey& key) const {
        return waits_.contains(key) && !needed_jobs(cluster(), waits_.at(key)).empty();
    }

    void end(const AttemptKey& key) {
        for (const Share& share : Allocation{cluster().attempts().at(key).allocation})
            engine_.attempt_ended(share.node, key, {.exit_code = 0});
        waits_.erase(key);
    }

    void cause_trouble() {
        if (dice_.one_in(40)) restart();
        if (cluster().attempts().empty() || !dice_.one_in(6)) return;
        const AttemptKey key = std::next(cluster().attempts().begin(),
                                         dice_.pick(0, std::ssize(cluster().attempts()) - 1))
                                   ->first;
        switch (dice_.pick(0, 2)) {
            case 0: engine_.pause({key.job}); break;
            case 1: waits_.erase(key); break;
            default: end(key);
        }
    }

    void restart() {
        ClusterState fresh{now_, policies_};
        for (NodeId id = 1; id <= node_count_; ++id) {
            fresh.describe_node(id, spec_of(made_up({{Unit::core, 2}, {Unit::thread, 2}}), gib));
            fresh.set_online(id, true);
        }
        for (const auto& [id, job] : cluster().jobs())
            fresh.restore(id, job.scheduling_spec(), job.tasks);
        for (const auto& [key, attempt] : cluster().attempts()) fresh.restore(key, attempt);
        engine_ = Engine{std::move(fresh)};
    }

    void check() {
        require(!find_deadlock(cluster(), [](const Shape&) { return false; }),
                "a wait that needs only CPUs is no deadlock");
        std::map<NodeId, Load> booked;
        std::map<NodeId, std::int64_t> working;
        Counts working_by_user;
        for (const auto& [key, attempt] : cluster().attempts()) {
            for (const Share& share : attempt.paused ? Allocation{} : attempt.allocation) {
                booked[share.node].add_cpus(share, 1);
                if (waits_.contains(key)) continue;
                working[share.node] += share.cpus;
                working_by_user[cluster().jobs().at(key.job).subqueue().owner.user] += share.cpus;
            }
        }
        for (const Loan& loan : cluster().loans()) {
            require(waits_.contains(loan.lender), "only an attempt that waits lends");
            require(cluster().lendable(loan.lender, loan.node, nullptr) >= 0,
                    "no CPU is lent twice");
            booked[loan.node].amounts.cpus -= loan.cpus;
        }
        for (const auto& [id, node] : cluster().pool().nodes()) {
            require(booked[id].amounts.cpus == node.load.amounts.cpus &&
                        booked[id].pinned == node.load.pinned,
                    "a node's bookings are its attempts, with each lent CPU counted once");
        }
        for (const Transition& transition : engine_.take_transitions()) {
            if (transition.event.kind != EventKind::started) continue;
            for (const Share& share : transition.event.allocation) {
                require(working[share.node] <= node_cpus, "no start overloads a node");
                require(booked[share.node].amounts.cpus <= node_cpus ||
                            std::ranges::count(cluster().loans(), transition.event.attempt,
                                               &Loan::borrower) > 0,
                        "only a borrower starts on CPUs that are booked");
            }
            const Subqueue& subqueue = cluster().jobs().at(transition.event.job).subqueue();
            require(working_by_user[subqueue.owner.user] <=
                        subqueue.queue->settings.user_caps.cpus.value_or(most_cpus),
                    "no start takes a user's working jobs past a cap");
        }
    }

    Dice dice_;
    std::int64_t node_count_;
    Now now_;
    Policies policies_;
    Engine engine_;
    JobId last_id_ = 0;
    std::map<JobId, std::int64_t> generations_;  // of descendants that each has yet to submit
    Waits waits_;
};

}  // namespace

TEST_CASE("jobs that wait for their children all end, and overload no node") {
    std::size_t most_loans = 0;
    for (std::uint64_t seed = 1; seed <= 300; ++seed) {
        CAPTURE(seed);
        REQUIRE_NOTHROW(most_loans = std::max(most_loans, Families{seed}.run()));
    }
    CHECK(most_loans > 2);
}

}  // namespace rmgr::sim
