#include "core/resources.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace rmgr {
namespace {

Amounts free_on(const Node& node) {
    return {std::max<std::int64_t>(node.capacity.cpus - node.booked.cpus, 0),
            std::max<Bytes>(node.capacity.memory - node.booked.memory, 0),
            std::max<std::int64_t>(node.capacity.attempts - node.booked.attempts, 0)};
}

bool covers(const Amounts& amounts, const Request& request) {
    return amounts.cpus >= request.cpus && amounts.memory >= request.memory.value_or(0) &&
           amounts.attempts > 0;
}

// Two sizes that differ must not read the same.
std::string distinct_size(Bytes size, Bytes other) {
    return format_size(size) == format_size(other) ? fmt::format("{}K", size / kib)
                                                   : format_size(size);
}

}  // namespace

void Pool::describe(NodeId id, std::string name, const Amounts& capacity) {
    nodes_[id].name = std::move(name);
    nodes_[id].capacity = capacity;
}

std::optional<Obstacle> Pool::never_fits(const Request& request) const {
    Amounts largest;
    for (const auto& [id, node] : nodes_) {
        if (covers(node.capacity, request)) return std::nullopt;
        largest.cpus = std::max(largest.cpus, node.capacity.cpus);
        if (node.capacity.cpus >= request.cpus) {
            largest.memory = std::max(largest.memory, node.capacity.memory);
        }
    }
    if (largest.cpus == 0) {
        return Obstacle{"this instance has no CPUs",
                        "raise cpus under [resources] in its config, and restart it"};
    }
    if (request.cpus > largest.cpus) {
        return Obstacle{fmt::format("the job needs {} CPUs, and this machine has {}", request.cpus,
                                    largest.cpus),
                        fmt::format("ask for at most --cpus {}", largest.cpus)};
    }
    const Bytes wanted = request.memory.value_or(0);
    const std::string most = distinct_size(largest.memory, wanted);
    return Obstacle{fmt::format("the job needs {} of memory, and this machine has {}",
                                distinct_size(wanted, largest.memory), most),
                    fmt::format("ask for at most --mem {}", most)};
}

std::optional<Allocation> Pool::place(const Request& request) const {
    for (const auto& [id, node] : nodes_) {
        if (node.online && covers(free_on(node), request)) {
            return Allocation{{id, request.cpus, request.memory.value_or(0)}};
        }
    }
    return std::nullopt;
}

std::string Pool::shortage(const Request& request) const {
    for (const auto& [id, node] : nodes_) {
        if (!node.online || !covers(node.capacity, request)) continue;
        const Amounts free = free_on(node);
        if (free.cpus < request.cpus) {
            return fmt::format("waits for {} ({} free)", counted(request.cpus, "CPU"), free.cpus);
        }
        if (free.memory < request.memory.value_or(0)) {
            return fmt::format("waits for {} of memory ({} free)",
                               format_size(request.memory.value_or(0)), format_size(free.memory));
        }
        if (free.attempts > 0) return "is about to start";
        return fmt::format("waits because the limit on open files allows {} at a time",
                           counted(node.capacity.attempts, "job"));
    }
    return "waits for the worker to start";
}

void Pool::book(const Allocation& allocation) {
    for (const Share& share : allocation) {
        Amounts& booked = nodes_[share.node].booked;
        booked = {booked.cpus + share.cpus, booked.memory + share.memory, booked.attempts + 1};
    }
}

void Pool::release(const Allocation& allocation) {
    for (const Share& share : allocation) {
        Amounts& booked = nodes_[share.node].booked;
        booked = {booked.cpus - share.cpus, booked.memory - share.memory, booked.attempts - 1};
    }
}

void Pool::lend_cpus(const Allocation& allocation) {
    for (const Share& share : allocation) nodes_[share.node].booked.cpus -= share.cpus;
}

bool Pool::can_reclaim_cpus(const Allocation& allocation) const {
    return std::ranges::all_of(allocation, [&](const Share& share) {
        const Node& node = nodes_.at(share.node);
        // If the node has shrunk below the share, having all of it has to do.
        return node.online && (node.booked.cpus == 0 || free_on(node).cpus >= share.cpus);
    });
}

void Pool::reclaim_cpus(const Allocation& allocation) {
    for (const Share& share : allocation) nodes_[share.node].booked.cpus += share.cpus;
}

}  // namespace rmgr
