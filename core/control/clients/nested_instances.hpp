// The instances that run inside this instance's jobs. Nothing is stored, because each registers
// again with a new broker.
#pragma once

#include <string>
#include <vector>

#include "core/control/access/permissions.hpp"
#include "core/control/clients/stream_router.hpp"
#include "core/control/nodes/node_registry.hpp"
#include "core/messages/nested.hpp"

namespace rmgr::control {

class NestedInstances {
public:
    NestedInstances(State& state, const NodeRegistry& nodes, const Permissions& permissions)
        : state_(&state), nodes_(&nodes), permissions_(&permissions) {}

    message::NestedAllocation handle(const User& user, const message::RegisterNested& request);
    [[nodiscard]] message::NestedList list_for(const User& reader) const;
    // Throws if the attempt has no nested instance, or its node is unreachable.
    [[nodiscard]] Endpoint endpoint_of(const AttemptKey& key) const;
    // Has the temporary folders removed of the instances whose jobs were killed. This is part of a
    // batch.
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
