#include "core/control/nodes/gpu_usage.hpp"

#include <algorithm>

namespace rmgr::control {
namespace {

using namespace std::chrono_literals;

constexpr Duration query_interval = 2s;
constexpr Duration first_reading_timeout = 2s;
// Starting the driver is slow, so it is kept running across the gaps between jobs.
constexpr Duration linger = 5s;
// The worker answers even if the driver hangs, so this many unanswered queries mean that the worker
// itself is stuck.
constexpr int max_unanswered = 4;

bool has_readable_gpu(const Node& node) {
    return std::ranges::any_of(node.spec.graph->topology().gpus, &Gpu::measured);
}

bool is_gpu_wanted(const ClusterState& cluster) {
    for (const Subqueue* subqueue : cluster.pending().busy_subqueues()) {
        for (std::int64_t seen = 0; const auto& [rank, shape] : subqueue->heads) {
            if (shape->request.gpus > 0) return true;
            if (++seen > cluster.policies().scheduler.depth) break;
        }
    }
    return false;
}

}  // namespace

void GpuUsage::add_node(NodeId node) {
    if (has_readable_gpu(state_->cluster().pool().nodes().at(node))) nodes_.try_emplace(node);
}

void GpuUsage::remove_node(NodeId node) {
    if (auto entry = nodes_.extract(node)) stop(node, entry.mapped());
}

void GpuUsage::describe_all() {
    for (const auto& [id, node] : state_->cluster().pool().nodes()) {
        if (node.online) add_node(id);
        if (nodes_.contains(id)) state_->engine().read_gpus(id, nodes_.at(id).readings);
    }
}

const Node* GpuUsage::readable_node(NodeId node) const {
    const auto& nodes = state_->cluster().pool().nodes();
    const auto found = nodes.find(node);
    return found != nodes.end() && found->second.online && has_readable_gpu(found->second)
               ? &found->second
               : nullptr;
}

bool GpuUsage::is_needed(NodeId node, bool is_wanted) const {
    const Node* readable = readable_node(node);
    return readable != nullptr && (is_wanted || !readable->load.gpus.empty());
}

bool GpuUsage::prepare_to_schedule() {
    const bool is_wanted = !nodes_.empty() && is_gpu_wanted(state_->cluster());
    bool ready = true;
    for (auto& [node, sampling] : nodes_) {
        if (!is_needed(node, is_wanted)) continue;
        start(node, sampling);
        if (node == local_node && sampling.first_reading_deadline) ready = false;
    }
    return ready;
}

void GpuUsage::refresh() {
    for (auto& [node, sampling] : nodes_) {
        if (readable_node(node) != nullptr) start(node, sampling);
    }
}

bool GpuUsage::awaits_first_readings() const {
    return std::ranges::any_of(
        nodes_, [](const auto& node) { return node.second.first_reading_deadline.has_value(); });
}

void GpuUsage::start(NodeId node, Sampling& sampling) {
    sampling.last_needed = state_->now().steady;
    if (sampling.next_query) return;
    sampling.first_reading_deadline = state_->now().steady + first_reading_timeout;
    query(node, sampling);
}

void GpuUsage::stop(NodeId node, Sampling& sampling) {
    sampling = {};
    if (state_->cluster().pool().nodes().contains(node)) state_->engine().read_gpus(node, {});
}

void GpuUsage::query(NodeId node, Sampling& sampling) {
    sampling.next_query = state_->now().steady + query_interval;
    state_->order(node, GpuQuery{});
    if (++sampling.unanswered > max_unanswered)
        handle(node, {.problem = "the worker does not answer"});
}

void GpuUsage::handle_deadlines() {
    const Duration now = state_->now().steady;
    for (auto& [node, sampling] : nodes_) {
        if (sampling.first_reading_deadline <= now) sampling.first_reading_deadline.reset();
        if (sampling.next_query.value_or(Duration::max()) > now) continue;
        if (is_needed(node, is_gpu_wanted(state_->cluster()))) sampling.last_needed = now;
        now - sampling.last_needed < linger ? query(node, sampling) : stop(node, sampling);
    }
}

std::optional<Duration> GpuUsage::next_deadline() const {
    std::optional<Duration> next;
    for (const auto& [node, sampling] : nodes_)
        next = sooner(next, sooner(sampling.next_query, sampling.first_reading_deadline));
    return next;
}

void GpuUsage::handle(NodeId node, GpuReadings report) {
    const auto found = nodes_.find(node);
    if (found == nodes_.end()) return;
    Sampling& sampling = found->second;
    sampling.unanswered = 0;
    const Node* readable = readable_node(node);
    if (readable == nullptr || !sampling.next_query) return;

    std::optional<std::string> problem;
    for (const Gpu& gpu : readable->spec.graph->topology().gpus) {
        if (gpu.measured && std::ranges::count(report.readings, gpu.id, &GpuReading::id) == 0)
            problem = report.problem.value_or(gpu.id + " is gone");
    }
    if (problem && problem != sampling.problem) state_->log("cannot read GPUs: " + *problem);
    sampling.problem = std::move(problem);
    sampling.readings = std::move(report.readings);
    for (GpuReading& reading : sampling.readings)
        reading.outside_memory = std::clamp<Bytes>(reading.outside_memory, 0, largest_size);
    sampling.first_reading_deadline.reset();
    note_idle_gpus(node, sampling);
    state_->engine().read_gpus(node, sampling.readings);
    state_->request_batch();
}

// A GPU's idle time starts again when it does any work, or when another attempt gets it.
void GpuUsage::note_idle_gpus(NodeId node, Sampling& sampling) {
    const ClusterState& cluster = state_->cluster();
    std::map<std::string, std::vector<AttemptKey>> holders;
    for (const Occupancy& occupancy : cluster.occupancies_on(node)) {
        const Allocation& allocation = cluster.attempts().at(occupancy.key).allocation;
        for (const std::string& id : share_on(allocation, node).gpus)
            holders[id].push_back(occupancy.key);
    }
    auto before = std::exchange(sampling.idle, {});
    for (const GpuReading& reading : sampling.readings) {
        if (reading.utilization != 0 || !holders.contains(reading.id)) continue;
        IdlePeriod& idle = sampling.idle[reading.id] = std::move(before[reading.id]);
        if (idle.holders != holders[reading.id]) idle = {cluster.now().steady, holders[reading.id]};
    }
}

std::optional<Duration> GpuUsage::idle_for(const std::string& gpu_id) const {
    const auto is_open = [&](const AttemptKey& key) {
        return state_->cluster().attempts().contains(key);
    };
    for (const auto& [node, sampling] : nodes_) {
        const auto found = sampling.idle.find(gpu_id);
        if (found == sampling.idle.end()) continue;
        const Duration idle = state_->now().steady - found->second.since;
        if (idle >= state_->config().resources.gpu_idle_after &&
            std::ranges::any_of(found->second.holders, is_open))
            return idle;
    }
    return std::nullopt;
}

std::optional<std::string> GpuUsage::problem(std::optional<NodeId> node) const {
    for (const auto& [id, sampling] : nodes_) {
        if (node.value_or(id) == id && sampling.problem) return sampling.problem;
    }
    return std::nullopt;
}

}  // namespace rmgr::control
