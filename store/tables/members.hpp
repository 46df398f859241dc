// The tokens of a pool, and the machines that have joined by them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job/attempt.hpp"
#include "core/messages/tokens.hpp"
#include "store/file/database.hpp"

namespace rmgr {

struct Member {
    NodeId node = 0;
    std::int64_t token = 0;
    std::string digest;  // of the secret by which it comes back
    std::string facts;

    static void fields(auto& self, auto& visit) {
        visit("node", self.node);
        visit("token", self.token);
        visit("digest", self.digest);
        visit("facts", self.facts);
    }
};

class Members {
public:
    explicit Members(Database& database) : database_(&database) {}

    std::optional<std::string> pool_key();
    void set_pool_key(const std::string& key);

    std::int64_t add_token(Token token, const std::string& digest);
    std::vector<Token> tokens();  // but those of pilots
    std::optional<Token> token(std::int64_t id);
    std::optional<Token> token_with(const std::string& digest);
    std::int64_t token_count_of(const std::string& creator);
    void revoke(std::int64_t id, WallTime now);
    void remove_token(std::int64_t id);

    // That the kernel picked, which workers will dial again.
    std::optional<std::string> last_port();
    void set_last_port(const std::string& port);

    std::vector<Member> all();
    std::optional<Member> named(const std::string& name);
    NodeId add_node(const std::string& name);
    void save(const Member& member);
    void save_facts(NodeId node, const std::string& facts);
    void remove(NodeId node);

private:
    Database* database_;
};

}  // namespace rmgr
