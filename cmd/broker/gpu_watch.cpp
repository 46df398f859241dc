#include "cmd/broker/gpu_watch.hpp"

#include <algorithm>
#include <utility>

#include "cmd/broker/log.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr Duration interval = 2s;
constexpr Duration first_reading_patience = 2s;
// Starting the driver is slow, so it is kept going across the gaps between jobs.
constexpr Duration linger = 5s;
// The worker answers for a hung driver, so this many mean that it is stuck itself.
constexpr int most_unanswered = 4;

}  // namespace

GpuWatch::GpuWatch(Loop& loop, Books& books, LocalWorker& worker, const Duration& idle_after,
                   Callback wake)
    : books_(&books),
      worker_(&worker),
      idle_after_(&idle_after),
      wake_(std::move(wake)),
      next_query_(loop, [this] { tick(); }),
      first_reading_(loop, [this] { stop_waiting(); }) {}

const Node* GpuWatch::measured_node() const {
    const auto& nodes = books_->ledger().pool().nodes();
    const auto found = nodes.find(local_node);
    if (found == nodes.end() || !found->second.online) return nullptr;
    const Node& node = found->second;
    return std::ranges::any_of(node.spec.graph->topology().gpus, &Gpu::measured) ? &node : nullptr;
}

bool GpuWatch::is_needed() const {
    const Node* node = measured_node();
    if (node == nullptr) return false;
    if (!node->load.gpus.empty()) return true;
    for (const Lane* lane : books_->ledger().line().busy_lanes()) {
        for (std::int64_t seen = 0; const auto& [rank, shape] : lane->heads) {
            if (shape->request.gpus > 0) return true;
            if (++seen > books_->ledger().policies().scheduler.depth) break;
        }
    }
    return false;
}

bool GpuWatch::ready_to_schedule() {
    if (!is_needed()) return true;
    watch();
    return !first_reading_.running();
}

void GpuWatch::with_fresh_readings(Callback callback) {
    if (measured_node() != nullptr) watch();
    if (first_reading_.running()) {
        waiting_.push_back(std::move(callback));
    } else {
        callback();
    }
}

void GpuWatch::watch() {
    last_needed_ = Clock::now();
    if (next_query_.running()) return;
    first_reading_.start(first_reading_patience);
    ask();
}

void GpuWatch::ask() {
    next_query_.start(interval);
    worker_->send(GpuQuery{});
    if (++unanswered_ > most_unanswered) take({.problem = "the worker does not answer"});
}

void GpuWatch::tick() {
    if (is_needed()) last_needed_ = Clock::now();
    Clock::now() - last_needed_ < linger ? ask() : forget_worker();
}

void GpuWatch::take(GpuReadings report) {
    unanswered_ = 0;
    const Node* node = measured_node();
    if (node == nullptr || !next_query_.running()) return;
    std::optional<std::string> problem;
    for (const Gpu& gpu : node->spec.graph->topology().gpus) {
        if (gpu.measured && std::ranges::count(report.readings, gpu.id, &GpuReading::id) == 0) {
            problem = report.problem.value_or(gpu.id + " is gone");
        }
    }
    if (problem && problem != problem_) log_line("cannot read GPUs: " + *problem);
    problem_ = std::move(problem);
    note_idleness(report.readings);
    books_->engine().read_gpus(local_node, std::move(report.readings));
    stop_waiting();
}

void GpuWatch::forget_worker() {
    next_query_.stop();
    unanswered_ = 0;
    problem_.reset();
    idle_.clear();
    if (books_->ledger().pool().nodes().contains(local_node)) {
        books_->engine().read_gpus(local_node, {});
    }
    stop_waiting();
}

void GpuWatch::stop_waiting() {
    first_reading_.stop();
    wake_();
    for (const Callback& callback : std::exchange(waiting_, {})) callback();
}

// A card's time starts again when it does any work, or changes hands.
void GpuWatch::note_idleness(const std::vector<GpuReading>& readings) {
    std::map<std::string, std::vector<AttemptKey>> holders;
    for (const auto& [key, attempt] : books_->ledger().attempts()) {
        for (const std::string& id : attempt.allocation.front().gpus) holders[id].push_back(key);
    }
    auto before = std::exchange(idle_, {});
    for (const GpuReading& reading : readings) {
        if (reading.utilization != 0 || !holders.contains(reading.id)) continue;
        Idleness& idleness = idle_[reading.id] = std::move(before[reading.id]);
        if (idleness.holders != holders[reading.id]) idleness = {Clock::now(), holders[reading.id]};
    }
}

std::optional<Duration> GpuWatch::idle_for(const std::string& gpu_id) const {
    const auto found = idle_.find(gpu_id);
    if (found == idle_.end()) return std::nullopt;
    const auto idle = std::chrono::floor<Duration>(Clock::now() - found->second.since);
    const bool held = std::ranges::any_of(found->second.holders, [&](const AttemptKey& key) {
        return books_->ledger().attempts().contains(key);
    });
    return held && idle >= *idle_after_ ? std::optional{idle} : std::nullopt;
}

}  // namespace rmgr
