// Who may join the pool, and whose word counts once they have.
#pragma once

#include "core/control/access/permissions.hpp"
#include "core/control/nodes/node_registry.hpp"

namespace rmgr::control {

class JoinAuth {
public:
    // A worker that may come in, once the batch is stored.
    struct Admitted {
        NodeId node = 0;
        NodeFacts facts;
        Token token;
    };

    struct PilotToken {
        std::int64_t id = 0;
        std::string public_key;
        std::string secret;
    };

    JoinAuth(State& state, NodeRegistry& nodes, const Permissions& permissions)
        : state_(&state), nodes_(&nodes), permissions_(&permissions) {}

    const std::string& private_key();

    // It tells this broker's pilots from any other's, in a site's queue.
    std::string pilot_prefix();

    // These four are part of a batch.
    PilotToken make_pilot_token(const std::string& user, WallTime::duration lifetime);
    message::TokenMade make_token(const User& creator, const message::MakeToken& request);
    // Returns the nodes that had joined by it.
    std::vector<NodeId> revoke(std::int64_t token);
    Admitted admit(const Join& request, Duration lease);

    message::TokenList tokens_for(const User& reader);
    [[nodiscard]] std::shared_ptr<const User> user_behind(NodeId node,
                                                          const TunnelOpen& claim) const;

private:
    Token token_for(const Join& request, const std::optional<Member>& member);

    State* state_;
    NodeRegistry* nodes_;
    const Permissions* permissions_;
    std::string private_key_;
};

}  // namespace rmgr::control
