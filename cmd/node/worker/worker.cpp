#include "cmd/node/worker/worker.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "cmd/node/executor/messages.hpp"
#include "core/messages/stream.hpp"
#include "exec/cgroup/limitations.hpp"
#include "exec/machine/traits.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

// Idle executors get this long to exit, so that a stopped one cannot block the worker.
constexpr Duration exit_timeout = std::chrono::seconds{2};

// Returns an empty function unless the frame is one of `Messages`.
template <class... Messages>
QueuedMessage queued_copy_of(const Frame& frame) {
    QueuedMessage queued;
    const auto wrap = [&](const auto& message) {
        queued = [message, ref = frame.ref(), payload = frame.payload()](Link& link) {
            link.send(message, ref, payload);
        };
    };
    ((frame.is<Messages>() ? wrap(frame.as<Messages>()) : void()), ...);
    return queued;
}

Result cancelled_result() {
    return {.state = JobState::cancelled, .ended_at = wall_time()};
}

}  // namespace

void prepare_worker_process() {
    set_process_name("rmgr-worker");
    // Jobs may read their cgroup's limits. The spool's files have stricter modes of their own.
    ::umask(022);
    for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
}

Worker::Worker(Loop& loop, const std::string& spool, const std::optional<CgroupLayout>& shared,
               int launcher)
    : loop_(&loop),
      spool_(spool),
      cgroups_(shared ? CgroupSetup{*shared, limitations_of(*shared)}
                      : set_up_cgroups(own_cgroups_, spool)),
      pool_({&loop,
             &spool_,
             cgroups_.instance,
             std::bind_front(&Worker::on_found, this),
             std::bind_front(&Worker::on_refused, this),
             std::bind_front(&Worker::on_ended, this),
             std::bind_front(&Worker::on_executor_message, this),
             {},
             launcher}),
      gpus_(loop, spool, [this] { return hello_sent_ && broker_ ? &broker_->link() : nullptr; }),
      offer_(loop, cgroups_.instance, [this] { on_presence(); }) {
    // The first executor starts up while we discover the hardware.
    pool_.open();
    node_ = discover_node(own_cgroups_, cgroups_);
    gpus_.discover(node_.machine);
}

void Worker::attach_broker(Peer& peer) {
    broker_.emplace(*loop_, peer);
    packer_ = {};
    stopped_.clear();
    hello_sent_ = false;
}

void Worker::detach_broker() {
    broker_.reset();
    prefetched_.take_all();
}

void Worker::process_pending() {
    if (!hello_sent_ && broker_ && pool_.accounted_for() && !gpus_.is_discovering()) send_hello();
    if (broker_) dispatch();
    pool_.process_pending();
    if (auto stopped = pool_.stopped(); hello_sent_ && broker_ && stopped != stopped_) {
        stopped_ = std::move(stopped);
        broker_->link().send(StoppedExecutors{stopped_});
    }
    if (broker_) broker_->flush();
    if (leaving_ && pool_.prepare_exit()) loop_->stop();
}

void Worker::send_hello() {
    if (std::exchange(has_connected_before_, true)) node_.machine.disks = discover_disks();
    WorkerHello hello{protocol_version, ::getpid(), node_.machine, spool_.epoch()};
    for (const auto& [key, attempt] : attempts_) hello.attempts.push_back(key);
    broker_->link().send(hello);
    for (const auto& [key, attempt] : attempts_) {
        if (attempt.result)
            broker_->link().send(ResultReport{key, *attempt.result, {}, attempt.node_outcome});
    }
    hello_sent_ = true;
    if (draining_) start_draining();
}

void Worker::leave() {
    if (std::exchange(leaving_, true)) return;
    detach_broker();
    exit_timer_.start(exit_timeout);
}

// The worker pauses jobs itself, because the machine's owner must not wait for a broker that is
// down.
void Worker::on_presence() {
    const AvailabilityReport& presence = offer_.presence();
    if (hello_sent_ && broker_) {
        if (presence.absence) return_prefetched();
        broker_->link().send(presence);
    }
    if (std::exchange(paused_for_owner_, presence.pauses) == presence.pauses) return;
    for (const auto& [key, attempt] : attempts_) {
        Link* link =
            attempt.executor != nullptr && !attempt.result ? attempt.executor->link() : nullptr;
        if (link != nullptr) link->send(desired_state_for(key, attempt));
    }
}

DesiredStateOrder Worker::desired_state_for(const AttemptKey& key, const Attempt& attempt) const {
    DesiredStateOrder order = attempt.last_order.value_or(DesiredStateOrder{key});
    if (paused_for_owner_ && order.desired_state == DesiredState::run && !is_system_task(key))
        order.desired_state = DesiredState::pause;
    return order;
}

void Worker::start_draining() {
    draining_ = true;
    if (!hello_sent_ || !broker_) return;
    broker_->link().send(AvailabilityReport{"is leaving"});
    return_prefetched();
}

void Worker::dispatch() {
    for (; draining_ && !unassigned_.empty(); unassigned_.pop_front()) {
        on_ended({unassigned_.front(),
                  {.state = JobState::failed,
                   .reason = Reason::launch,
                   .detail = "its node was leaving",
                   .ended_at = wall_time()},
                  {},
                  NodeOutcome{.rejected = true}});
    }
    for (; !unassigned_.empty(); unassigned_.pop_front()) {
        Attempt& attempt = attempts_.at(unassigned_.front());
        if (!attempt.launch.value().order.launch.pinned.empty() && pool_.moving()) return;
        attempt.executor = pool_.acquire(attempt.launch->order.launch.run_as);
        if (attempt.executor == nullptr) return;
        attempt.executor->launch(*attempt.launch);
        for (const QueuedMessage& queued : attempt.since_launch) queued(*attempt.executor->link());
        if (attempt.last_order || paused_for_owner_)
            attempt.executor->link()->send(desired_state_for(unassigned_.front(), attempt));
    }
}

void Worker::admit(PackedLaunch launch, ExecutorHandle* predecessor) {
    const AttemptKey key = launch.order.launch.key;
    Attempt& attempt = attempts_[key];
    attempt.slot = launch.order.launch.slot;
    attempt.launch = std::move(launch);
    if (predecessor != nullptr && predecessor->ready()) {
        attempt.executor = predecessor;
        predecessor->launch(*attempt.launch);
    } else {
        unassigned_.push_back(key);
    }
}

void Worker::return_prefetched() {
    broker_->link().send(ReturnReport{prefetched_.take_all()});
}

void Worker::on_order(const Frame& frame) {
    if (!broker_) return;
    if (frame.is<LaunchOrder>()) {
        on_launch(frame.as<LaunchOrder>());
    } else if (frame.is<OfferOrder>()) {
        offer(frame.as<OfferOrder>().rules);
    } else if (frame.is<RecallOrder>()) {
        return_prefetched();
    } else if (frame.is<SharedCpusOrder>()) {
        if (node_.pinning != Pinning::none) pool_.set_shared_cpus(frame.as<SharedCpusOrder>().cpus);
    } else if (frame.is<GpuQuery>()) {
        gpus_.read();
    } else if (const auto found = attempts_.find(frame.as<AboutAttempt>().key);
               found != attempts_.end()) {
        auto& [key, attempt] = *found;
        if (!attempt.result) {
            handle_attempt_order(key, attempt, frame);
        } else if (frame.is<ResultStored>()) {
            if (attempt.executor != nullptr) attempt.executor->forget(key);
            attempts_.erase(found);
        }
    }
}

void Worker::on_launch(LaunchOrder order) {
    if (node_.pinning == Pinning::none) order.launch.pinned = {};
    if (node_.pinning != Pinning::cpus_and_memory) order.launch.memory_nodes = {};
    const CgroupLayout& cgroup = cgroups_.instance;
    const bool can_close_devices =
        cgroup.kind == Confinement::cgroup2 || cgroup.folder_of("devices");
    if (order.launch.run_as && !can_close_devices) order.launch.run_as->closed_devices.clear();
    const AttemptKey key = order.launch.key;
    const bool prefetched = order.prefetched;
    PackedLaunch launch = packer_.pack(std::move(order));
    if (attempts_.contains(key)) return;
    if (prefetched) {
        prefetched_.add(std::move(launch));
        if (draining_ || offer_.presence().absence) return_prefetched();
    } else {
        prefetched_.remove(key);
        admit(std::move(launch), nullptr);
    }
}

void Worker::handle_attempt_order(const AttemptKey& key, Attempt& attempt, const Frame& frame) {
    if (frame.is<DesiredStateOrder>()) {
        auto order = frame.as<DesiredStateOrder>();
        if (!order.limits && attempt.last_order) order.limits = attempt.last_order->limits;
        attempt.last_order = order;
    }
    Link* link = attempt.executor != nullptr ? attempt.executor->link() : nullptr;
    if (attempt.executor == nullptr && attempt.desired_state() == DesiredState::cancel) {
        std::erase(unassigned_, key);
        on_ended({key, cancelled_result()});
    } else if (frame.is<DesiredStateOrder>()) {
        if (link != nullptr) link->send(desired_state_for(key, attempt));
    } else if (frame.is<ProgressQuery>() && link != nullptr) {
        link->send(ProgressQuery{key}, frame.ref());
    } else if (frame.is<ProgressQuery>()) {
        broker_->link().send(ProgressReport{key, {.note = why_not_running(attempt)}}, frame.ref());
    } else if (QueuedMessage queued =
                   queued_copy_of<SignalOrder, StreamData, StreamAck, StreamRewind, Resize>(
                       frame)) {
        if (link != nullptr) queued(*link);
        if (attempt.launch) attempt.since_launch.push_back(std::move(queued));
    }
}

std::string Worker::why_not_running(const Attempt& attempt) const {
    if (attempt.executor != nullptr)
        return "its executor is gone; waiting for its processes to die";
    if (pool_.moving()) return "waiting to start: other jobs are being moved off pinned CPUs";
    return "waiting to start: " + pool_.shortage();
}

bool Worker::on_found(ExecutorHandle& executor, const AttemptKey& key) {
    const Attempt& attempt =
        attempts_.try_emplace(key, Attempt{.executor = &executor}).first->second;
    if (attempt.executor != &executor) return false;
    // An order may have arrived while we could not reach the executor.
    if ((attempt.last_order || paused_for_owner_) && executor.link() != nullptr)
        executor.link()->send(desired_state_for(key, attempt));
    return true;
}

void Worker::on_refused(const AttemptKey& key) {
    Attempt& attempt = attempts_.at(key);
    attempt.executor = nullptr;
    if (attempt.desired_state() == DesiredState::cancel) {
        on_ended({key, cancelled_result()});
    } else if (attempt.launch) {
        unassigned_.push_front(key);
        pool_.back_off("its executor ended before it could start the job");
    } else {
        on_ended({key,
                  {.state = JobState::failed,
                   .reason = Reason::lost,
                   .detail = "its executor was stopped while it started the job",
                   .ended_at = wall_time()}});
    }
}

void Worker::on_ended(ResultReport report) {
    Attempt& attempt = attempts_.at(report.key);
    const bool node_is_sound = !report.node_outcome || !report.node_outcome->node_fault;
    if (auto next =
            attempt.desired_state() == DesiredState::run && !attempt.slot.empty() && node_is_sound
                ? prefetched_.take_next(attempt.slot)
                : std::nullopt) {
        report.successor = next->order.launch.key;
        admit(std::move(*next), attempt.executor);
    }
    if (hello_sent_ && broker_) broker_->send(report, prefetched_.waiting_for(attempt.slot));
    attempt = {.executor = attempt.executor,
               .result = std::move(report.result),
               .node_outcome = std::move(report.node_outcome)};
    pool_.recover();
}

void Worker::on_executor_message(const Frame& frame) {
    const QueuedMessage queued =
        queued_copy_of<ProgressReport, StreamData, StreamAck, HaltReport>(frame);
    const auto found = attempts_.find(frame.as<AboutAttempt>().key);
    if (!queued || found == attempts_.end()) return;
    found->second.launch.reset();
    found->second.since_launch.clear();
    if (hello_sent_ && broker_) queued(broker_->link());
}

}  // namespace rmgr
