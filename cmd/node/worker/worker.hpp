// The worker: gives the broker's launches to executors, and passes on what each side says about an
// attempt. It keeps nothing that has started that the next worker could not find in the spool.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cmd/node/worker/ahead_queue.hpp"
#include "cmd/node/worker/executor_pool.hpp"
#include "cmd/node/worker/gpu_agent.hpp"
#include "cmd/node/worker/offer_watch.hpp"
#include "cmd/node/worker/uplink.hpp"

namespace rmgr {

// How much of a placement is real. A topology that hwloc was given need not be this machine's.
enum class Pinning : std::uint8_t { none, cpus, cpus_and_memory };

// A message that can be queued on a link now, or later.
using Parcel = std::function<void(Link&)>;

class Worker {
public:
    // `launcher` is the socket to it on a shared instance, or -1.
    Worker(Loop& loop, Spool& spool, const CgroupLayout& cgroup, int launcher);

    void describe(Machine machine, Pinning pinning);
    void offer(OfferRules rules) { offer_.configure(std::move(rules)); }

    // Each broker that it meets is told all afresh. `peer` must last until `lose_broker`.
    void meet_broker(Peer& peer);
    void on_order(const Frame& frame);
    void lose_broker();
    // Before the loop waits.
    void settle();
    // From now on it starts nothing, and what it is given goes back to wait.
    void resign();
    [[nodiscard]] bool holds_nothing() const { return attempts_.empty(); }
    // Stops the loop once the idle executors have gone. Jobs run on.
    void leave();

private:
    struct Attempt {
        ExecutorHandle* executor = nullptr;  // none while it is held back
        std::string slot;
        std::optional<DesiredStateOrder> wished;
        std::optional<Result> result;
        std::optional<NodeOutcome> node_outcome;
        // All that it takes to start it elsewhere, kept until an executor has spoken of it.
        std::optional<PackedLaunch> launch;
        std::vector<Parcel> since_launch;

        [[nodiscard]] DesiredState desired_state() const {
            return wished ? wished->desired_state : DesiredState::run;
        }
    };

    void greet();
    void dispatch();
    // It goes to `predecessor` if that can take it, and is otherwise held back for any executor.
    void admit(PackedLaunch launch, ExecutorHandle* predecessor);
    void give_back();

    void on_presence();
    [[nodiscard]] DesiredStateOrder desired_state_for(const AttemptKey& key,
                                                      const Attempt& attempt) const;
    void on_launch(LaunchOrder order);
    void steer(const AttemptKey& key, Attempt& attempt, const Frame& frame);
    [[nodiscard]] std::string why_silent(const Attempt& attempt) const;

    bool on_found(ExecutorHandle& executor, const AttemptKey& key);
    void on_refused(const AttemptKey& key);
    void on_ended(ResultReport report);
    void on_executor_message(const Frame& frame);

    Loop* loop_;
    Spool* spool_;
    Machine machine_;
    Pinning pinning_ = Pinning::none;
    bool closes_devices_;
    LaunchPacker packer_;
    PrefetchQueue prefetched_{*loop_, [this] { give_back(); }};
    std::map<AttemptKey, Attempt> attempts_;
    std::deque<AttemptKey> held_back_;
    ExecutorPool pool_;
    std::optional<Uplink> broker_;
    GpuAgent gpus_;
    std::vector<StoppedProcess> stopped_;  // as this broker was last told
    bool greeted_ = false;
    bool has_greeted_before_ = false;
    bool leaving_ = false;
    bool resigned_ = false;
    OfferWatch offer_;
    bool yielding_ = false;
    Timer exit_timer_{*loop_, [this] { loop_->stop(); }};
};

}  // namespace rmgr
