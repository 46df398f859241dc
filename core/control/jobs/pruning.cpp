#include "core/control/jobs/pruning.hpp"

#include <algorithm>
#include <iterator>
#include <map>

namespace rmgr::control {

message::Pruned prune(const User& user, const message::Prune& request, State& state,
                      const NodeRegistry& nodes) {
    History& history = state.history();
    Storage& storage = state.storage();
    Selector selector = request.select;
    selector.ended = true;
    message::Pruned reply{history.select(selector, {request.from, message::page_size})};
    if (std::ssize(reply.ids) == message::page_size) reply.next = reply.ids.back() + 1;
    const RangeSet notifying = storage.notifications().jobs();
    // The rest of this batch still needs the records of the jobs that have just ended.
    std::erase_if(reply.ids,
                  [&](JobId id) { return notifying.contains(id) || state.has_new_events(id); });

    const auto can_remove_logs = [&](JobId id) {
        return (!state.is_shared() || history.owner_of(id) == user.name()) &&
               (!nodes.is_pool() || history.origin_of(id) == user.node());
    };
    for (const JobId id : reply.ids) {
        if (can_remove_logs(id))
            std::ranges::move(history.default_logs(id), std::back_inserter(reply.logs));
    }
    if (request.dry_run) return reply;

    if (const auto rest = storage.delete_details(reply.ids)) {
        reply.next = rest;
        std::erase_if(reply.ids, [&](JobId id) { return id >= *rest; });
    }
    std::map<std::pair<NodeId, std::string>, std::vector<std::string>> other_logs;
    for (const JobId id : reply.ids) {
        if (can_remove_logs(id)) continue;
        auto& logs = other_logs[{history.origin_of(id), history.owner_of(id)}];
        std::ranges::move(history.default_logs(id), std::back_inserter(logs));
    }
    for (const auto& [place, logs] : other_logs) {
        const auto& [node, owner] = place;
        storage.removals().add(node, owner, logs);
        // A request from the service user is the automatic pruning, which is not logged as an
        // admin's action.
        if (state.is_shared() && user.id() != state.instance().user_id && user.name() != owner)
            state.add_event(
                {.kind = EventKind::pruned, .detail = "jobs of " + owner, .by = user.name()});
    }
    storage.forget(reply.ids);
    return reply;
}

}  // namespace rmgr::control
