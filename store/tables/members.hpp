// Stores the tokens of a pool, and the machines that have joined with them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/storage/tables.hpp"
#include "store/file/database.hpp"

namespace rmgr {

class Members final : public MemberTable {
public:
    explicit Members(Database& database) : database_(&database) {}

    std::optional<std::string> pool_key() override;
    void set_pool_key(const std::string& key) override;

    std::int64_t add_token(Token token, const std::string& digest) override;
    std::vector<Token> tokens() override;
    std::optional<Token> token(std::int64_t id) override;
    std::optional<Token> token_with(const std::string& digest) override;
    std::int64_t token_count_of(const std::string& creator) override;
    void revoke(std::int64_t id, WallTime now) override;
    void remove_token(std::int64_t id) override;

    std::optional<std::string> last_port() override;
    void set_last_port(const std::string& port) override;

    std::vector<Member> all() override;
    std::optional<Member> named(const std::string& name) override;
    NodeId add_node(const std::string& name) override;
    void save(const Member& member) override;
    void save_facts(NodeId node, const std::string& facts) override;
    void remove(NodeId node) override;

private:
    Database* database_;
};

}  // namespace rmgr
