// The instances inside this one's jobs. Nothing is stored: each tells a new broker of itself.
#pragma once

#include "core/control/access/permissions.hpp"
#include "core/control/clients/stream_router.hpp"
#include "core/control/nodes/node_registry.hpp"
#include "core/messages/nested.hpp"

namespace rmgr::control {

class NestedInstances {
public:
    NestedInstances(State& state, const NodeRegistry& nodes, const Permissions& permissions)
        : state_(&state), nodes_(&nodes), permissions_(&permissions) {}

    message::NestedAllocation take(const User& user, const message::RegisterNested& request);
    [[nodiscard]] message::NestedList list_for(const User& reader) const;
    // Throws if the attempt has none.
    [[nodiscard]] Endpoint endpoint_of(const AttemptKey& key) const;
    // In a batch: has the folders removed of those whose jobs were killed.
    void clean_up();

private:
    struct Entry {
        NodeId node = 0;
        std::string user;
        std::string folder;
        bool temporary = false;
    };

    [[nodiscard]] NodeAllocation allocation_of(const Share& share) const;

    State* state_;
    const NodeRegistry* nodes_;
    const Permissions* permissions_;
    // The last entry of an attempt is the instance that the job's id names.
    UndoableMap<AttemptKey, std::vector<Entry>> instances_{state_->undo_log()};
};

}  // namespace rmgr::control
