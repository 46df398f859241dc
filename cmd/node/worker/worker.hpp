// The worker gives the broker's launches to executors, and forwards the messages about each
// attempt. The spool has everything that the next worker needs to know about started attempts.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cmd/node/worker/broker_link.hpp"
#include "cmd/node/worker/executor_pool.hpp"
#include "cmd/node/worker/gpu_monitor.hpp"
#include "cmd/node/worker/node_discovery.hpp"
#include "cmd/node/worker/offer_monitor.hpp"
#include "cmd/node/worker/prefetch_queue.hpp"

namespace rmgr {

// A function that queues one message on a link, now or later.
using QueuedMessage = std::function<void(Link&)>;

class Worker {
public:
    // Waits until no other worker uses the spool. On a shared instance, root has made the cgroup
    // `shared`, and `launcher` is the socket to the launcher.
    Worker(Loop& loop, const std::string& spool, const std::optional<CgroupLayout>& shared,
           int launcher);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() { remove_if_unused(cgroups_.instance); }

    void offer(OfferRules rules) { offer_.configure(std::move(rules)); }

    // Each new broker is sent the worker's whole state. `peer` must live until `detach_broker`.
    void attach_broker(Peer& peer);
    void on_order(const Frame& frame);
    void detach_broker();
    // Call this before the loop waits.
    void process_pending();
    // From now on the worker starts nothing, and returns new launches to the broker's queue.
    void start_draining();
    [[nodiscard]] bool has_no_attempts() const { return attempts_.empty(); }
    // Stops the loop once the idle executors have exited. Jobs keep running.
    void leave();

private:
    struct Attempt {
        ExecutorHandle* executor = nullptr;  // null while the attempt is unassigned
        std::string slot;
        std::optional<DesiredStateOrder> last_order;
        std::optional<Result> result;
        std::optional<NodeOutcome> node_outcome;
        // The launch and the messages since are kept until an executor has mentioned the attempt,
        // so that another executor can start it instead.
        std::optional<PackedLaunch> launch;
        std::vector<QueuedMessage> since_launch;

        [[nodiscard]] DesiredState desired_state() const {
            return last_order ? last_order->desired_state : DesiredState::run;
        }
    };

    void send_hello();
    void dispatch();
    // Gives the launch to `predecessor` if that is ready, and otherwise queues it for any executor.
    void admit(PackedLaunch launch, ExecutorHandle* predecessor);
    void return_prefetched();

    void on_presence();
    [[nodiscard]] DesiredStateOrder desired_state_for(const AttemptKey& key,
                                                      const Attempt& attempt) const;
    void on_launch(LaunchOrder order);
    void handle_attempt_order(const AttemptKey& key, Attempt& attempt, const Frame& frame);
    [[nodiscard]] std::string why_not_running(const Attempt& attempt) const;

    bool on_found(ExecutorHandle& executor, const AttemptKey& key);
    void on_refused(const AttemptKey& key);
    void on_ended(ResultReport report);
    void on_executor_message(const Frame& frame);

    Loop* loop_;
    Spool spool_;
    UniqueFd spool_lock_ = spool_.lock();
    std::vector<OwnCgroup> own_cgroups_ = own_cgroups();
    CgroupSetup cgroups_;
    LocalNode node_;
    LaunchPacker packer_;
    PrefetchQueue prefetched_{*loop_, [this] { return_prefetched(); }};
    std::map<AttemptKey, Attempt> attempts_;
    std::deque<AttemptKey> unassigned_;
    ExecutorPool pool_;
    std::optional<BrokerLink> broker_;
    GpuMonitor gpus_;
    std::vector<StoppedProcess> stopped_;  // as last reported to this broker
    bool hello_sent_ = false;
    bool has_connected_before_ = false;
    bool leaving_ = false;
    bool draining_ = false;
    OfferMonitor offer_;
    bool paused_for_owner_ = false;
    Timer exit_timer_{*loop_, [this] { loop_->stop(); }};
};

// Sets the name, umask and signals of this process. Call it before creating a Worker.
void prepare_worker_process();

}  // namespace rmgr
