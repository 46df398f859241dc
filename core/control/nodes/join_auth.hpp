// Who may join the pool, and which workers are trusted to say who their users are.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/control/access/permissions.hpp"
#include "core/control/nodes/node_registry.hpp"

namespace rmgr::control {

class JoinAuth {
public:
    // This worker has joined once the batch is committed.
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

    // The prefix tells this broker's pilots from those of other brokers in a site's queue.
    std::string pilot_prefix();

    // These four functions are part of a batch.
    PilotToken make_pilot_token(const std::string& user, WallTime::duration lifetime);
    message::TokenMade make_token(const User& creator, const message::MakeToken& request);
    // Returns the nodes that had joined with the token.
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
