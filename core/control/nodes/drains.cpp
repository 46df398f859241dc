#include "core/control/nodes/drains.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr::control {
namespace {

std::string gpu_id(const Node& node, const std::string& word) {
    const std::vector<Gpu>& gpus = node.spec.graph->topology().gpus;
    // A GPU that has disappeared can still be undrained.
    if (std::ranges::count(gpus, word, &Gpu::id) + std::ranges::count(node.drain.gpus, word) > 0)
        return word;
    if (const auto place = parse_integer(word); place >= 0 && place < std::ssize(gpus)) {
        return gpus[static_cast<std::size_t>(*place)].id;
    }
    throw Error{ErrorKind::not_found,
                fmt::format("{} has no GPU {}", node.spec.name, in_quotes(word)),
                "'rmgr resource list' shows its GPUs"};
}

}  // namespace

std::string change_drain(State& state, const message::DrainChange& request) {
    const NodeId id = named_node(state.cluster().pool(), request.node);
    const Node& node = state.cluster().pool().nodes().at(id);
    Drain drain = node.drain;
    RangeSet unknown = request.cpus;
    unknown.remove(node.spec.graph->cpus());
    unknown.remove(drain.cpus);
    if (!unknown.empty()) {
        throw Error{ErrorKind::not_found,
                    fmt::format("{} has no CPU {}", node.spec.name, unknown.front()),
                    "its CPUs are " + node.spec.graph->cpus().text()};
    }
    for (const std::string& word : request.gpus) {
        const std::string gpu = gpu_id(node, word);
        std::erase(drain.gpus, gpu);
        if (request.drain) drain.gpus.push_back(gpu);
    }
    const bool whole = request.cpus.empty() && request.gpus.empty();
    if (request.drain) {
        drain.whole = drain.whole || whole;
        drain.cpus.add(request.cpus);
        if (!request.reason.empty()) drain.reason = request.reason.substr(0, longest_reason);
    } else {
        drain.cpus.remove(request.cpus);
        if (whole || (!drain.whole && drain.cpus.empty() && drain.gpus.empty())) drain = {};
    }
    state.engine().drain(id, std::move(drain));
    state.storage().save_node(id, node, {});
    std::string text = node.spec.name;
    if (!request.cpus.empty()) text += ", CPUs " + request.cpus.text();
    if (!request.gpus.empty()) text += ", GPUs " + join(request.gpus, ",");
    return request.reason.empty() ? text : text + ": " + request.reason.substr(0, longest_reason);
}

std::optional<Drain> drain_of(const Node& node) {
    const Drain& drain = node.drain;
    const bool any = drain.whole || !drain.cpus.empty() || !drain.gpus.empty();
    return any ? std::optional{drain} : std::nullopt;
}

}  // namespace rmgr::control
