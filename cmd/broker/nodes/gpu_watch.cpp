#include "cmd/broker/nodes/gpu_watch.hpp"

#include <algorithm>
#include <utility>

#include "cmd/io/log.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr Duration interval = 2s;
constexpr Duration first_reading_patience = 2s;
// Starting the driver is slow, so it is kept going across the gaps between jobs.
constexpr Duration linger = 5s;
// The worker answers for a hung driver, so this many mean that it is stuck itself.
constexpr int most_unanswered = 4;

bool a_job_wants_one(const ClusterState& cluster) {
    for (const Subqueue* subqueue : cluster.pending().busy_subqueues()) {
        for (std::int64_t seen = 0; const auto& [rank, shape] : subqueue->heads) {
            if (shape->request.gpus > 0) return true;
            if (++seen > cluster.policies().scheduler.depth) break;
        }
    }
    return false;
}

}  // namespace

NodeGpuWatch::NodeGpuWatch(Loop& loop, Books& books, Workers& workers, NodeId node,
                           const Duration& idle_after, Callback wake)
    : books_(&books),
      workers_(&workers),
      node_(node),
      idle_after_(&idle_after),
      wake_(std::move(wake)),
      next_query_(loop, [this] { tick(); }),
      first_reading_(loop, [this] { stop_waiting(); }) {}

const Node* NodeGpuWatch::measured_node() const {
    const auto& nodes = books_->cluster().pool().nodes();
    const auto found = nodes.find(node_);
    if (found == nodes.end() || !found->second.online) return nullptr;
    const Node& node = found->second;
    return std::ranges::any_of(node.spec.graph->topology().gpus, &Gpu::measured) ? &node : nullptr;
}

bool NodeGpuWatch::is_needed(bool wanted) const {
    const Node* node = measured_node();
    return node != nullptr && (wanted || !node->load.gpus.empty());
}

bool NodeGpuWatch::ready_to_schedule(bool wanted) {
    if (!is_needed(wanted)) return true;
    watch();
    return !first_reading_.running();
}

void NodeGpuWatch::with_fresh_readings(Callback callback) {
    if (measured_node() != nullptr) watch();
    if (first_reading_.running()) {
        waiting_.push_back(std::move(callback));
    } else {
        callback();
    }
}

void NodeGpuWatch::watch() {
    last_needed_ = Clock::now();
    if (next_query_.running()) return;
    first_reading_.start(first_reading_patience);
    ask();
}

void NodeGpuWatch::ask() {
    next_query_.start(interval);
    workers_->send(node_, GpuQuery{});
    if (++unanswered_ > most_unanswered) take({.problem = "the worker does not answer"});
}

void NodeGpuWatch::tick() {
    if (is_needed(a_job_wants_one(books_->cluster()))) last_needed_ = Clock::now();
    Clock::now() - last_needed_ < linger ? ask() : forget_worker();
}

void NodeGpuWatch::take(GpuReadings report) {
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
    books_->engine().read_gpus(node_, std::move(report.readings));
    stop_waiting();
}

void NodeGpuWatch::forget_worker() {
    next_query_.stop();
    unanswered_ = 0;
    problem_.reset();
    idle_.clear();
    if (books_->cluster().pool().nodes().contains(node_)) {
        books_->engine().read_gpus(node_, {});
    }
    stop_waiting();
}

void NodeGpuWatch::stop_waiting() {
    first_reading_.stop();
    wake_();
    for (const Callback& callback : std::exchange(waiting_, {})) callback();
}

// A card's time starts again when it does any work, or changes hands.
void NodeGpuWatch::note_idleness(const std::vector<GpuReading>& readings) {
    std::map<std::string, std::vector<AttemptKey>> holders;
    for (const Occupancy& occupancy : books_->cluster().occupancies_on(node_)) {
        const Allocation& allocation = books_->cluster().attempts().at(occupancy.key).allocation;
        for (const std::string& id : share_on(allocation, node_).gpus)
            holders[id].push_back(occupancy.key);
    }
    auto before = std::exchange(idle_, {});
    for (const GpuReading& reading : readings) {
        if (reading.utilization != 0 || !holders.contains(reading.id)) continue;
        Idleness& idleness = idle_[reading.id] = std::move(before[reading.id]);
        if (idleness.holders != holders[reading.id]) idleness = {Clock::now(), holders[reading.id]};
    }
}

std::optional<Duration> NodeGpuWatch::idle_for(const std::string& gpu_id) const {
    const auto found = idle_.find(gpu_id);
    if (found == idle_.end()) return std::nullopt;
    const auto idle = std::chrono::floor<Duration>(Clock::now() - found->second.since);
    const bool held = std::ranges::any_of(found->second.holders, [&](const AttemptKey& key) {
        return books_->cluster().attempts().contains(key);
    });
    return held && idle >= *idle_after_ ? std::optional{idle} : std::nullopt;
}

void GpuWatch::meet(NodeId node) {
    if (std::ranges::any_of(books_->cluster().pool().nodes().at(node).spec.graph->topology().gpus,
                            &Gpu::measured))
        nodes_.try_emplace(node, *loop_, *books_, *workers_, node, *idle_after_, wake_);
}

bool GpuWatch::ready_to_schedule() {
    const bool wanted = !nodes_.empty() && a_job_wants_one(books_->cluster());
    bool ready = true;
    for (auto& [node, watch] : nodes_)
        ready = (watch.ready_to_schedule(wanted) || node != local_node) && ready;
    return ready;
}

void GpuWatch::take(NodeId node, GpuReadings report) {
    if (const auto found = nodes_.find(node); found != nodes_.end())
        found->second.take(std::move(report));
}

void GpuWatch::forget_worker(NodeId node) {
    if (auto watch = nodes_.extract(node)) watch.mapped().forget_worker();
}

void GpuWatch::with_fresh_readings(Callback callback) {
    const auto left = std::make_shared<std::size_t>(nodes_.size() + 1);
    const Callback one_less = [left, last = std::move(callback)] {
        if (--*left == 0) last();
    };
    for (auto& [node, watch] : nodes_) watch.with_fresh_readings(one_less);
    one_less();
}

std::optional<Duration> GpuWatch::idle_for(const std::string& gpu_id) const {
    for (const auto& [node, watch] : nodes_) {
        if (const auto idle = watch.idle_for(gpu_id)) return idle;
    }
    return std::nullopt;
}

std::optional<std::string> GpuWatch::problem(std::optional<NodeId> node) const {
    for (const auto& [id, watch] : nodes_) {
        if (node.value_or(id) == id && watch.problem()) return watch.problem();
    }
    return std::nullopt;
}

}  // namespace rmgr
