#include "store/tables/members.hpp"

#include <fmt/core.h>

namespace rmgr {

std::optional<std::string> Members::pool_key() {
    return database_->value<std::string>("SELECT value FROM counters WHERE name = 'pool_key'");
}

void Members::set_pool_key(const std::string& key) {
    database_->write("INSERT INTO counters VALUES ('pool_key', ?)", key);
}

std::int64_t Members::add_token(Token token, const std::string& digest) {
    token.id = database_->value<std::int64_t>("SELECT max(id) FROM tokens").value_or(0) + 1;
    database_->write(insert_into("tokens", columns<Token>() + ", digest"), token, digest);
    return token.id;
}

std::vector<Token> Members::tokens() {
    return rows_of<Token>(
        *database_,
        "tokens WHERE id NOT IN (SELECT token FROM pilots WHERE token NOTNULL) ORDER BY id");
}

std::optional<Token> Members::token(std::int64_t id) {
    return first_of(rows_of<Token>(*database_, "tokens WHERE id = ?", id));
}

std::optional<Token> Members::token_with(const std::string& digest) {
    return first_of(rows_of<Token>(*database_, "tokens WHERE digest = ?", digest));
}

std::int64_t Members::token_count_of(const std::string& creator) {
    return database_
        ->value<std::int64_t>(
            "SELECT count(*) FROM tokens WHERE creator = ? AND revoked_at IS NULL", creator)
        .value_or(0);
}

void Members::revoke(std::int64_t id, WallTime now) {
    database_->write("UPDATE tokens SET revoked_at = ifnull(revoked_at, ?) WHERE id = ?", now, id);
}

void Members::remove_token(std::int64_t id) {
    database_->write("DELETE FROM tokens WHERE id = ?", id);
}

std::optional<std::string> Members::last_port() {
    return database_->value<std::string>("SELECT value FROM counters WHERE name = 'port'");
}

void Members::set_last_port(const std::string& port) {
    database_->write("REPLACE INTO counters VALUES ('port', ?)", port);
}

std::vector<Member> Members::all() {
    return rows_of<Member>(*database_, "members");
}

std::optional<Member> Members::named(const std::string& name) {
    return first_of(
        rows_of<Member>(*database_, "members JOIN nodes ON id = node WHERE name = ?", name));
}

NodeId Members::add_node(const std::string& name) {
    const NodeId id =
        database_->value<NodeId>("SELECT max(id) FROM nodes").value_or(local_node) + 1;
    database_->write("INSERT INTO nodes VALUES (?, ?, '', 0, 0, 0, 0, '', x'', '')", id, name);
    return id;
}

void Members::save(const Member& member) {
    database_->write(insert_into("members", columns<Member>(), "REPLACE"), member);
}

void Members::save_facts(NodeId node, const std::string& facts) {
    database_->write("UPDATE members SET facts = ? WHERE node = ?", facts, node);
}

void Members::remove(NodeId node) {
    for (const char* table : {"members", "reservations", "removals"})
        database_->write(fmt::format("DELETE FROM {} WHERE node = ?", table), node);
}

}  // namespace rmgr
