// What a worker does with the broker's orders, and with the results of its processes.
#include <algorithm>

#include "core/base/overloaded.hpp"
#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

void FakeWorker::take_orders(std::span<const WorkerOrder> orders) {
    last_heard_ = world_->timers.steady();
    for (const WorkerOrder& order : orders) take_order(order);
    check_load();
}

void FakeWorker::take_order(const WorkerOrder& order) {
    world_->coverage->note(order);
    std::visit(Overloaded{
                   [&](const LaunchOrder& launch) { take_launch(launch); },
                   [&](const RecallOrder& /*recall*/) { return_prefetched(); },
                   [&](const Pong& pong) { take_pong(pong); },
                   [&](const GpuQuery& /*query*/) { read_gpus(); },
                   [&](const SharedCpusOrder& shared) {
                       require(!shared.cpus.empty(), "some CPUs are shared", name());
                   },
                   [&](const OfferOrder& offer) {
                       has_offer_rules_ = offer.rules.any();
                       update_presence();
                   },
                   [&](const ResultStored& stored) {
                       if (processes_.contains(stored.key) && processes_.at(stored.key)->report())
                           processes_.erase(stored.key);
                   },
                   [&](const auto& other) {
                       if (processes_.contains(other.key)) processes_.at(other.key)->take(order);
                   },
               },
               order);
}

void FakeWorker::take_launch(const LaunchOrder& order) {
    const AttemptKey& key = order.launch.key;
    if (processes_.contains(key)) return;
    if (!order.prefetched) {
        std::erase_if(prefetched_, [&](const Launch& waiting) { return waiting.key == key; });
        launch(order.launch);
        return;
    }
    if (prefetched_.empty()) restart_prefetch_timer();
    prefetched_.push_back(order.launch);
    if (is_draining_ || presence_.absence) return_prefetched();
}

void FakeWorker::launch(const Launch& launch) {
    const auto process = std::make_shared<FakeProcess>(*world_, *this, launch);
    world_->ledger.note_start(*this, *process);
    processes_[launch.key] = process;
    process->start(is_draining_);
}

void FakeWorker::report_result(const FakeProcess& process) {
    ResultReport report = process.report().value();
    const auto next = std::ranges::find(prefetched_, process.launch().slot, &Launch::slot);
    if (next != prefetched_.end() && process.is_wanted() &&
        !report.node_outcome.value_or(NodeOutcome{}).node_fault) {
        const Launch successor = std::move(*next);
        prefetched_.erase(next);
        restart_prefetch_timer();
        report.successor = successor.key;
        launch(successor);
    }
    send(report);
}

void FakeWorker::return_prefetched() {
    ReturnReport report;
    for (const Launch& waiting : std::exchange(prefetched_, {}))
        report.attempts.push_back(waiting.key);
    send(report);
}

void FakeWorker::restart_prefetch_timer() {
    prefetch_deadline_ = world_->timers.steady() + 250ms;
    world_->timers.at(prefetch_deadline_, [this] {
        if (!prefetched_.empty() && prefetch_deadline_ <= world_->timers.steady())
            return_prefetched();
    });
}

void FakeWorker::read_gpus() {
    GpuReadings report;
    for (const Gpu& gpu : machine_.topology.gpus) {
        if (world_->has_fault(30)) continue;
        report.readings.push_back({gpu.id, world_->dice.pick(0, 1)});
        if (world_->has_fault(10)) report.readings.back().outsiders = {"python"};
    }
    send(report);
}

// A job that waits for another lends it its CPUs, so both count here.
void FakeWorker::check_load() const {
    Amounts used;
    RangeSet pinned;
    for (const auto& [key, process] : processes_) {
        if (!process->is_alive() || is_system_task(key) || world_->ledger.was_given_up(key))
            continue;
        const Launch& launch = process->launch();
        used.memory += launch.limits.memory.value_or(0);
        if (!process->is_wanted() || world_->scenario.has_waiting_jobs) continue;
        used.cpus += launch.limits.cpus;
        require(pinned.shared_with(launch.pinned).empty(), "no CPU is pinned twice", key);
        pinned.add(launch.pinned);
    }
    require(used.cpus <= machine_.cpus && used.memory <= machine_.memory,
            "a node never runs more than it has", name());
}

}  // namespace rmgr::sim
