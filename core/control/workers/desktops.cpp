#include "core/control/workers/desktops.hpp"

namespace rmgr::control {

void Desktops::send_rules(NodeId node) {
    NodeInfo& info = nodes_->edit(node);
    info.presence.absence =
        info.presence.absence.value_or("has not yet reported whether it is available for jobs");
    nodes_->describe_absence(node);
    state_->order(node, OfferOrder{info.settings().offer});
}

void Desktops::handle(NodeId node, const AvailabilityReport& presence) {
    NodeInfo& info = nodes_->edit(node);
    info.presence = presence;
    nodes_->describe_absence(node);
    if (!presence.pauses || !presence.absence) {
        moves_.erase(node);
        return;
    }
    state_->engine().yield(node, info.machine.name + ' ' + *presence.absence);
    if (!moves_->contains(node))
        moves_.edit(node) = state_->now().steady + info.settings().offer.move_after;
}

void Desktops::move_jobs() {
    moves_.erase_if([&](NodeId node, const auto& /*time*/) {
        return !nodes_->contains(node) || !nodes_->at(node).online;
    });
    for (const auto& [node, time] : *moves_) {
        if (time.value_or(Duration::max()) > state_->now().steady) continue;
        moves_.edit(node).reset();
        state_->engine().move_away(node);
    }
}

std::optional<Duration> Desktops::next_deadline() const {
    std::optional<Duration> next;
    for (const auto& [node, time] : *moves_) next = sooner(next, time);
    return next;
}

}  // namespace rmgr::control
