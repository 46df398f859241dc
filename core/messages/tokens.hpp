// The requests with which admins manage join tokens and the machines of a pool.
#pragma once

#include "core/messages/instance.hpp"

namespace rmgr {

// These keys are part of the public JSON.
struct Token {
    std::int64_t id = 0;
    std::string note;
    std::string creator;
    // If this is set, the token's machines run only this user's jobs.
    std::optional<std::string> user;
    bool trusted = false;  // The broker believes the user names that the token's machines report.
    WallTime created_at;
    // This limits only joining. A machine that has joined stays.
    std::optional<WallTime> expires_at;
    std::optional<WallTime> revoked_at;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("note", self.note);
        visit("creator", self.creator);
        visit("user", self.user);
        visit("trusted", self.trusted);
        visit("created_at", self.created_at);
        visit("expires_at", self.expires_at);
        visit("revoked_at", self.revoked_at);
    }
};

namespace message {

struct TokenMade {
    static constexpr std::string_view type = "token_made";
    Token token;
    std::string public_key;
    std::optional<std::string> address;  // This is not set while the broker does not listen.
    bool shared = false;
    // These are `address` and alternatives, in case its host name cannot be resolved.
    std::vector<std::string> addresses;

    static void fields(auto& self, auto& visit) {
        visit("token", self.token);
        visit("public_key", self.public_key);
        visit("address", self.address);
        visit("shared", self.shared);
        visit("addresses", self.addresses);
    }
};

// The client picks the secret, so a repeated request creates only one token.
struct MakeToken {
    static constexpr std::string_view type = "make_token";
    using Reply = TokenMade;
    static constexpr bool changes_state = true;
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
    static constexpr bool changes_state = false;

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct RevokeToken {
    static constexpr std::string_view type = "revoke_token";
    using Reply = Done;
    static constexpr bool changes_state = true;
    std::int64_t id = 0;

    static void fields(auto& self, auto& visit) { visit("id", self.id); }
};

struct GivenUp {
    static constexpr std::string_view type = "given_up";
    std::int64_t ended = 0;
    std::int64_t leased = 0;  // These attempts end by themselves within `lease_left`.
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
    static constexpr bool changes_state = true;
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

struct CheckPool {
    static constexpr std::string_view type = "checkup";
    using Reply = PoolProblems;
    static constexpr bool changes_state = false;

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

struct Unenforced {
    static constexpr std::string_view type = "unenforced";
    using Reply = PoolProblems;
    static constexpr bool changes_state = false;
    std::vector<std::string> nodes;

    static void fields(auto& self, auto& visit) { visit("nodes", self.nodes); }
};

}  // namespace message
}  // namespace rmgr
