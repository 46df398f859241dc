#include "core/control/nodes/reservations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rmgr::control {
namespace {

// There is a limit because every scheduling pass examines each reservation.
constexpr std::size_t max_reservations = 10'000;

// Adds the running jobs that would still use the reserved resources if they ran to their time
// limits.
void add_overrunning(const ClusterState& cluster, const Reservation& reservation,
                     std::set<JobId>& jobs) {
    Amounts left = cluster.pool().nodes().at(reservation.node).spec.capacity;
    std::vector<JobId> running;
    bool clash = reservation.whole;
    for (const Occupancy& occupancy : cluster.occupancies_on(reservation.node)) {
        if (occupancy.end <= cluster.now().steady_at(reservation.begin) ||
            reservation.admits(cluster.jobs().at(occupancy.key.job).subqueue().owner.user)) {
            continue;
        }
        running.push_back(occupancy.key.job);
        left.cpus -= occupancy.cpus;
        left.memory -= occupancy.memory;
        for (const Share& share : cluster.attempts().at(occupancy.key).allocation)
            clash = clash ||
                    std::ranges::find_first_of(share.gpus, reservation.gpus) != share.gpus.end();
    }
    if (clash || left.cpus < reservation.cpus || left.memory < reservation.memory)
        jobs.insert(running.begin(), running.end());
}

void check(const message::Reserve& request, const ClusterState& cluster) {
    if (request.end <= std::max(request.begin, cluster.now().wall) ||
        request.end - cluster.now().wall > longest_duration) {
        throw Error{ErrorKind::refused,
                    request.end > cluster.now().wall + longest_duration
                        ? "the reservation ends over 100 years from now"
                        : "the reservation would end in the past",
                    "give a time in the future with --begin, and its length with --time"};
    }
    if (request.cpus < 0 || request.memory < 0 || request.gpus < 0)
        throw Error{ErrorKind::usage,
                    "a reservation cannot have a negative amount of CPUs, memory or GPUs"};
    if (cluster.reservations().size() >= max_reservations) {
        throw Error{
            ErrorKind::refused,
            fmt::format("there are already {} reservations, which is the limit", max_reservations),
            "remove some with 'rmgr resource unreserve'"};
    }
}

}  // namespace

message::Reserved add_reservation(State& state, const message::Reserve& request) {
    const ClusterState& cluster = state.cluster();
    if (const auto id = state.storage().reservation_with_token(request.token)) return {*id};
    check(request, cluster);
    std::set<NodeId> nodes;
    for (const std::string& name : request.nodes) nodes.insert(named_node(cluster.pool(), name));
    for (const auto& [id, node] : cluster.pool().nodes()) {
        if (request.nodes.empty()) nodes.insert(id);
    }
    std::vector<Reservation> parts;
    for (const NodeId node : nodes) {
        parts.push_back({.node = node,
                         .begin = std::max(request.begin, cluster.now().wall),
                         .end = request.end,
                         .users = request.users,
                         .whole = request.cpus == 0 && request.memory == 0 && request.gpus == 0,
                         .cpus = request.cpus,
                         .memory = request.memory,
                         .reason = request.reason.substr(0, longest_reason)});
        fit_among(parts.back(), request.gpus, cluster.pool().nodes().at(node).spec,
                  cluster.reservations());
    }
    const std::int64_t id =
        state.storage().add_reservation(parts, request.token, cluster.now().wall);
    std::set<JobId> overrunning;
    for (const Reservation& part : parts) {
        add_overrunning(cluster, part, overrunning);
        state.engine().reserve(part);
    }
    return {id, {overrunning.begin(), overrunning.end()}};
}

message::Reserved remove_reservation(State& state, const message::Unreserve& request) {
    if (std::ranges::count(state.cluster().reservations(), request.id, &Reservation::id) == 0) {
        throw Error{ErrorKind::not_found, fmt::format("there is no reservation {}", request.id),
                    "'rmgr resource list' shows those that have not ended"};
    }
    state.storage().remove_reservation(request.id);
    state.engine().unreserve(request.id);
    return {request.id};
}

std::vector<message::ReservationReport> report_reservations(const ClusterState& cluster) {
    std::vector<message::ReservationReport> reports;
    for (const Reservation& reservation : cluster.reservations()) {
        const NodeSpec& node = cluster.pool().nodes().at(reservation.node).spec;
        reports.push_back({reservation.id, node.name, reservation.begin, reservation.end,
                           reservation.users, reservation.whole,
                           reservation.whole ? node.capacity.cpus : reservation.cpus,
                           reservation.whole ? node.capacity.memory : reservation.memory,
                           reservation.gpus, reservation.reason});
    }
    return reports;
}

}  // namespace rmgr::control
