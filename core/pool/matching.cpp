#include "core/pool/matching.hpp"

#include <algorithm>
#include <tuple>

#include "core/base/text.hpp"
#include "core/pool/pinning.hpp"

namespace rmgr {
namespace {

// A number must match as a whole, or `a10` would match an A100.
bool is_model(const Gpu& gpu, const std::string& wanted) {
    const std::string name = ' ' + lower_case(gpu.model) + ' ';
    const std::string part = lower_case(wanted);
    const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
    for (std::size_t at = name.find(part, 1); at < name.size() - part.size();
         at = name.find(part, at + 1)) {
        if (part.empty()) return true;
        if ((!is_digit(part.front()) || !is_digit(name[at - 1])) &&
            (!is_digit(part.back()) || !is_digit(name[at + part.size()]))) {
            return true;
        }
    }
    return false;
}

// Returns the free memory of the card, or nothing if the request cannot use it.
std::optional<Bytes> room_on(const Node& node, const Gpu& gpu, const Request& request) {
    if (request.gpu_model && !is_model(gpu, *request.gpu_model)) return std::nullopt;
    if (std::ranges::count(node.drain.gpus, gpu.id) > 0) return std::nullopt;
    const auto reading = std::ranges::find(node.readings, gpu.id, &GpuReading::id);
    const bool read = reading != node.readings.end();
    if (gpu.measured && !read) return std::nullopt;
    const auto held = node.load.gpus.find(gpu.id);
    const GpuLoad load = held == node.load.gpus.end() ? GpuLoad{} : held->second;
    const Bytes room = gpu.memory - load.memory - (read ? reading->outside_memory : 0);
    const bool open = request.gpu_memory
                          ? !load.whole && room >= *request.gpu_memory
                          : load.holders == 0 && (!read || reading->outsiders.empty());
    return open ? std::optional{room} : std::nullopt;
}

bool attaches_below(const Graph::Vertex& vertex, const Gpu& gpu, const Graph::Vertex& root) {
    return gpu.count == 0 ? &vertex == &root : vertex.covers(gpu.first, gpu.count);
}

// The smallest domain with enough cards is tried first, so that cards and CPUs are close together.
bool place_with_gpus(const Node& node, const Request& request, const PinSearch* pinning,
                     Share& share) {
    const Graph& graph = *node.spec.graph;
    const std::vector<Gpu>& gpus = graph.topology().gpus;
    std::vector<std::size_t> open = open_gpus(node, request);
    // A job that shares a card gets the fullest one that no outside process is using.
    std::ranges::stable_sort(open, {}, [&](std::size_t index) {
        const auto reading = std::ranges::find(node.readings, gpus[index].id, &GpuReading::id);
        return std::pair{reading != node.readings.end() && !reading->outsiders.empty(),
                         request.gpu_memory ? room_on(node, gpus[index], request) : 0};
    });

    struct Region {
        std::size_t vertex;
        std::vector<std::size_t> ranks;  // These are indexes into `open`.
    };
    std::vector<Region> scopes;
    for (std::size_t vertex = 0; vertex < graph.vertices().size(); ++vertex) {
        Region scope{vertex, {}};
        for (std::size_t rank = 0; rank < open.size(); ++rank) {
            if (attaches_below(graph.vertices()[vertex], gpus[open[rank]],
                               graph.vertices().front())) {
                scope.ranks.push_back(rank);
            }
        }
        if (std::ssize(scope.ranks) >= request.gpus) scopes.push_back(std::move(scope));
    }
    std::ranges::stable_sort(scopes, {}, [&](const Region& scope) {
        return std::tuple{request.gpu_memory ? scope.ranks.front() : 0,
                          graph.vertices()[scope.vertex].count, scope.ranks.size()};
    });
    for (Region& scope : scopes) {
        if (pinning != nullptr && !pinning->choose(scope.vertex, share)) continue;
        std::ranges::stable_partition(scope.ranks, [&](std::size_t rank) {
            const Gpu& gpu = gpus[open[rank]];
            return !share.pinned.shared_with(graph.cpus_of(gpu.first, gpu.count)).empty();
        });
        scope.ranks.resize(static_cast<std::size_t>(request.gpus));
        for (const std::size_t rank : scope.ranks) share.gpus.push_back(gpus[open[rank]].id);
        share.gpu_memory = request.gpu_memory;
        return true;
    }
    return false;
}

// Estimates how many cores hold this many CPUs, from the node's average.
std::int64_t cores_for(const Graph& graph, std::int64_t cpus) {
    const std::int64_t threads = std::ssize(graph.topology().threads);
    return threads == 0 ? cpus : (cpus * graph.count_of(Unit::core) + threads - 1) / threads;
}

}  // namespace

std::vector<std::size_t> open_gpus(const Node& node, const Request& request) {
    std::vector<std::size_t> open;
    const std::vector<Gpu>& gpus = node.spec.graph->topology().gpus;
    for (std::size_t index = 0; index < gpus.size(); ++index) {
        if (room_on(node, gpus[index], request)) open.push_back(index);
    }
    return open;
}

std::optional<std::string> lacking_count(const Counts& offered, const Counts& used,
                                         const Request& request, std::int64_t times) {
    for (const auto& [name, count] : request.use) {
        if (offered.contains(name) && offered.at(name) - count_in(used, name) < count * times)
            return name;
    }
    return std::nullopt;
}

std::optional<Share> match(const Node& node, const Request& request) {
    const Amounts& capacity = node.spec.capacity;
    const Amounts& booked = node.load.amounts;
    const Bytes memory = request.memory.value_or(0);
    if (node.free_cpus() < request.cpus || booked.attempts >= capacity.attempts ||
        (memory > 0 && memory > capacity.memory - booked.memory) ||
        lacking_count(node.spec.counted, node.load.use, request)) {
        return std::nullopt;
    }
    Share share{.cpus = request.cpus, .memory = memory, .use = request.use};
    std::optional<PinSearch> pinning;
    if (request.exclusive) {
        if (booked.cpus > 0) return std::nullopt;
        share.cpus = node.usable_cpus();
        if (node.spec.can_pin()) share.pinned = node.shared_cpus();
    } else if (request.pins()) {
        if (!node.spec.can_pin()) return std::nullopt;
        pinning.emplace(node, request);
    }
    share.cores = cores_for(*node.spec.graph, share.cpus);
    const bool placed = request.gpus > 0
                            ? place_with_gpus(node, request, pinning ? &*pinning : nullptr, share)
                            : !pinning || pinning->choose(0, share);
    return placed ? std::optional{std::move(share)} : std::nullopt;
}

Node emptied(const Node& node, bool drained) {
    Node empty{.spec = node.spec, .drain = drained ? node.drain : Drain{}, .online = true};
    if (drained) empty.absence = node.absence;
    for (const Gpu& gpu : node.spec.graph->topology().gpus)
        empty.readings.push_back({.id = gpu.id});
    return empty;
}

}  // namespace rmgr
