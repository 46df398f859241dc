#include "core/control/nodes/join_auth.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/control/nodes/validation.hpp"

namespace rmgr::control {
namespace {

constexpr std::size_t max_nodes = 10'000;
// These limits keep one user from using up the pool's.
constexpr std::int64_t max_tokens_per_user = 1000;
constexpr std::int64_t max_nodes_per_user = 1000;
constexpr const char* new_token_hint = "make a new token with 'rmgr token create'";

void check_version(const Join& request) {
    if (request.protocol >= oldest_protocol_version && request.oldest_protocol <= protocol_version)
        return;
    // A worker goes on trying after a protocol error, so it joins once either side has been
    // upgraded.
    throw Error{
        ErrorKind::protocol,
        fmt::format(
            "this worker is rmgr {}, with protocol {}, and the broker is rmgr {}, with protocol {}",
            printable(request.introduction.version), request.protocol, version(), protocol_version),
        request.protocol < protocol_version ? "upgrade the worker" : "upgrade the broker"};
}

}  // namespace

// The key is stored with the first token, because nobody can know it before that.
const std::string& JoinAuth::private_key() {
    if (private_key_.empty()) private_key_ = state_->storage().members().pool_key().value_or("");
    if (private_key_.empty()) private_key_ = state_->host().new_private_key();
    return private_key_;
}

message::TokenMade JoinAuth::make_token(const User& creator, const message::MakeToken& request) {
    MemberTable& members = state_->storage().members();
    const WallTime now = state_->now().wall;
    if (request.secret.size() != 32 || request.note.size() > longest_reason ||
        request.lifetime > longest_duration ||
        request.lifetime.value_or(longest_duration) <= Duration{})
        throw Error{ErrorKind::usage,
                    "the token's note is too long, or its lifetime is out of range",
                    "shorten the note, or leave --expires out"};
    if (request.user && state_->is_shared() && !state_->host().find_account(*request.user))
        throw Error{ErrorKind::refused, "there is no user " + in_quotes(*request.user)};
    if (request.user && !state_->is_shared())
        throw Error{ErrorKind::refused, "--user works only on a shared instance",
                    "leave it out; all jobs of this instance are yours"};
    if (request.user && members.token_count_of(creator.name()) >= max_tokens_per_user)
        throw Error{ErrorKind::refused,
                    fmt::format("you have {} tokens, which is the limit", max_tokens_per_user),
                    "revoke some with 'rmgr token revoke'"};
    message::TokenMade reply{.public_key = state_->host().public_key_of(private_key()),
                             .shared = state_->is_shared(),
                             .addresses = state_->host().addresses()};
    if (!reply.addresses.empty()) reply.address = reply.addresses.front();
    const std::string digest = state_->host().digest_of(request.secret);
    if (const auto earlier = members.token_with(digest)) {
        reply.token = *earlier;
        return reply;
    }
    if (!members.pool_key()) members.set_pool_key(private_key());
    reply.token = {0, request.note, creator.name(), request.user, request.trusted, now};
    if (request.lifetime)
        reply.token.expires_at = now + std::chrono::ceil<WallTime::duration>(*request.lifetime);
    reply.token.id = members.add_token(reply.token, digest);
    state_->add_event({.kind = EventKind::token_created,
                       .detail = fmt::format("token {}", reply.token.id),
                       .by = creator.name()});
    return reply;
}

std::string JoinAuth::pilot_prefix() {
    return fmt::format("rmgr-{}-", state_->host().public_key_of(private_key()).substr(0, 8));
}

JoinAuth::PilotToken JoinAuth::make_pilot_token(const std::string& user,
                                                WallTime::duration lifetime) {
    MemberTable& members = state_->storage().members();
    if (!members.pool_key()) members.set_pool_key(private_key());
    Token token{.note = "a pilot's",
                .created_at = state_->now().wall,
                .expires_at = state_->now().wall + lifetime};
    if (state_->is_shared()) token.user = user;
    const std::string secret = state_->host().random_hex(16);
    return {members.add_token(token, state_->host().digest_of(secret)),
            state_->host().public_key_of(private_key()), secret};
}

std::vector<NodeId> JoinAuth::revoke(std::int64_t token) {
    MemberTable& members = state_->storage().members();
    if (!members.token(token))
        throw Error{ErrorKind::not_found, fmt::format("there is no token {}", token),
                    "'rmgr token list' shows the tokens"};
    members.revoke(token, state_->now().wall);
    std::vector<NodeId> nodes;
    for (const Member& member : members.all()) {
        if (member.token == token) nodes.push_back(member.node);
    }
    return nodes;
}

message::TokenList JoinAuth::tokens_for(const User& reader) {
    std::multimap<std::int64_t, std::string> names;
    for (const auto& [node, info] : nodes_->all()) names.emplace(info.token, info.machine.name);
    message::TokenList list;
    for (Token& token : state_->storage().members().tokens()) {
        if (!permissions_->may(reader, Permission::revoke, token.user.value_or(""))) continue;
        const auto [first, last] = names.equal_range(token.id);
        message::TokenUse& use = list.tokens.emplace_back(std::move(token));
        for (auto entry = first; entry != last; ++entry) use.nodes.push_back(entry->second);
    }
    return list;
}

// A token's expiry keeps only new machines out. A machine that has joined stays until the token is
// revoked.
Token JoinAuth::token_for(const Join& request, const std::optional<Member>& member) {
    const auto token =
        state_->storage().members().token_with(state_->host().digest_of(request.token));
    if (!token)
        throw Error{ErrorKind::refused, "the broker does not know this token", new_token_hint};
    if (token->revoked_at)
        throw Error{ErrorKind::refused, fmt::format("token {} was revoked", token->id),
                    new_token_hint};
    if (member && member->digest != state_->host().digest_of(request.secret)) {
        throw Error{ErrorKind::refused,
                    fmt::format("another machine has joined as {}", request.name),
                    fmt::format("give this worker another --name, or if that machine is gone, run "
                                "'rmgr resource remove {}'",
                                request.name)};
    }
    if (token->expires_at && token->expires_at <= state_->now().wall &&
        (!member || member->token != token->id))
        throw Error{
            ErrorKind::refused,
            fmt::format("token {} expired at {}", token->id, format_utc(*token->expires_at)),
            new_token_hint};
    const auto pilot = state_->storage().pilots().with_token(token->id);
    if (pilot && pilot->node_name() != request.name)
        throw Error{ErrorKind::refused, "that token is only for the pilot " + pilot->node_name(),
                    new_token_hint};
    return *token;
}

JoinAuth::Admitted JoinAuth::admit(const Join& request, Duration lease) {
    check_version(request);
    check_node_name(request.name);
    MemberTable& members = state_->storage().members();
    const std::optional<Member> member = members.named(request.name);
    Admitted admitted;
    admitted.token = token_for(request, member);
    const WorkerInfo& worker = request.introduction;
    validate_settings(worker.settings);
    if (worker.age < Duration{} || worker.age > longest_duration ||
        worker.life.value_or(worker.age) < Duration{} || worker.life > longest_duration ||
        worker.host.size() > longest_name)
        throw Error{ErrorKind::protocol, "the worker's description of itself is not valid"};
    if (request.name == nodes_->at(local_node).machine.name)
        throw Error{ErrorKind::refused, request.name + " is the name of the broker's own machine",
                    "give this worker another --name"};
    if (worker.has_launcher && !state_->is_shared())
        throw Error{ErrorKind::refused,
                    "this worker is for all users, but the broker is a personal one",
                    "join as yourself, without --system"};
    NodeFacts& facts = admitted.facts;
    if (member)
        facts = nodes_->contains(member->node) ? nodes_->at(member->node).facts : NodeFacts{};
    facts.introduction = worker;
    facts.found.name = request.name;
    // An executor may still rely on an earlier, longer lease.
    const bool is_idle = !member || state_->cluster().attempts_on(member->node).empty();
    facts.lease = is_idle ? lease : std::max(lease, facts.lease);
    facts.only_user = admitted.token.user;
    if (state_->is_shared() && !worker.has_launcher && !facts.only_user)
        facts.only_user = worker.user;
    const auto is_theirs = [&](const auto& info) {
        return admitted.token.user && info.second.facts.only_user == admitted.token.user;
    };
    if (!member && (nodes_->all().size() >= max_nodes ||
                    std::ranges::count_if(nodes_->all(), is_theirs) >= max_nodes_per_user))
        throw Error{ErrorKind::refused, "the pool has reached its limit of nodes",
                    "remove some with 'rmgr resource remove'"};
    admitted.node = member ? member->node : members.add_node(request.name);
    members.save({admitted.node, admitted.token.id, state_->host().digest_of(request.secret),
                  state_->codec().encode(facts)});
    return admitted;
}

std::shared_ptr<const User> JoinAuth::user_behind(NodeId node, const TunnelOpen& claim) const {
    const NodeInfo& info = nodes_->at(node);
    User::Remote remote{node, info.machine.name};
    const auto user = [&](UserId id, const std::string& name) {
        return std::make_shared<const User>(state_->host(), id, name, std::move(remote));
    };
    if (!info.trusted) {
        remote.distrust =
            Error{ErrorKind::refused,
                  fmt::format("{} may run jobs, but is not trusted to say who its users are",
                              remote.node_name),
                  "use the broker's machine, or join this one with a token made with --trusted"};
    }
    if (!state_->is_shared())
        return user(state_->instance().user_id, nodes_->at(local_node).facts.introduction.user);
    // Only its own user can reach a worker without a launcher, whatever that user's name is there.
    if (!info.facts.introduction.has_launcher) {
        const std::string owner = info.facts.only_user.value_or("");
        const auto account = state_->host().find_account(owner);
        if (!account && !remote.distrust)
            remote.distrust =
                Error{ErrorKind::refused, "the broker's machine has no user " + in_quotes(owner)};
        return user(account ? account->id : claim.uid, owner);
    }
    const auto account = info.trusted ? state_->host().find_account(claim.user) : std::nullopt;
    if (!remote.distrust && (!account || account->id != claim.uid ||
                             info.facts.only_user.value_or(claim.user) != claim.user)) {
        remote.distrust =
            Error{ErrorKind::refused,
                  fmt::format("the broker does not accept the user {} (id {}) from {}",
                              printable(claim.user), claim.uid, remote.node_name),
                  "the name and the id must be the same on both machines, and the token must not "
                  "be another user's"};
    }
    return user(claim.uid, claim.user);
}

}  // namespace rmgr::control
