// What admins ask about the machines of a pool.
#pragma once

#include "cmd/api/messages/instance.hpp"
#include "store/tables/members.hpp"

namespace rmgr::message {

struct TokenMade {
    static constexpr std::string_view type = "token_made";
    Token token;
    std::string public_key;
    std::optional<std::string> address;  // not set while the broker does not listen
    bool shared = false;
    std::vector<std::string> addresses;  // that one, and others in case its name is not known

    static void fields(auto& self, auto& visit) {
        visit("token", self.token);
        visit("public_key", self.public_key);
        visit("address", self.address);
        visit("shared", self.shared);
        visit("addresses", self.addresses);
    }
};

// The client picks the secret, so a request that is repeated makes one token.
struct MakeToken {
    static constexpr std::string_view type = "make_token";
    using Reply = TokenMade;
    std::string secret;
    std::string note;
    std::optional<std::string> user;
    bool trusted = false;
    std::optional<Duration> lifetime;

    static void fields(auto& self, auto& visit) {
        visit("secret", self.secret);
        visit("note", self.note);
        visit("user", self.user);
        visit("trusted", self.trusted);
        visit("lifetime_s", self.lifetime);
    }
};

struct TokenUse {
    Token token;
    std::vector<std::string> nodes;

    static void fields(auto& self, auto& visit) {
        Token::fields(self.token, visit);
        visit("nodes", self.nodes);
    }
};

struct TokenList {
    static constexpr std::string_view type = "token_list";
    std::vector<TokenUse> tokens;

    static void fields(auto& self, auto& visit) { visit("tokens", self.tokens); }
};

struct Tokens {
    static constexpr std::string_view type = "tokens";
    using Reply = TokenList;

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct RevokeToken {
    static constexpr std::string_view type = "revoke_token";
    using Reply = Done;
    std::int64_t id = 0;

    static void fields(auto& self, auto& visit) { visit("id", self.id); }
};

struct GivenUp {
    static constexpr std::string_view type = "given_up";
    std::int64_t ended = 0;
    std::int64_t leased = 0;  // these end by themselves, within `lease_left`
    Duration lease_left{};
    bool removed = false;

    static void fields(auto& self, auto& visit) {
        visit("ended", self.ended);
        visit("leased", self.leased);
        visit("lease_left_s", self.lease_left);
        visit("removed", self.removed);
    }
};

struct GiveUp {
    static constexpr std::string_view type = "give_up";
    using Reply = GivenUp;
    std::string node;
    bool remove = false;

    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("remove", self.remove);
    }
};

struct PoolProblems {
    static constexpr std::string_view type = "pool_problems";
    std::vector<Limitation> problems;

    static void fields(auto& self, auto& visit) { visit("problems", self.problems); }
};

struct Checkup {
    static constexpr std::string_view type = "checkup";
    using Reply = PoolProblems;

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct Unenforced {
    static constexpr std::string_view type = "unenforced";
    using Reply = PoolProblems;
    std::vector<std::string> nodes;

    static void fields(auto& self, auto& visit) { visit("nodes", self.nodes); }
};

}  // namespace rmgr::message
