// Files that a process of their owner's has yet to remove.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "core/job/attempt.hpp"
#include "store/file/database.hpp"

namespace rmgr {

struct Removal {
    std::int64_t id = 0;  // never reused
    std::string user;
    std::vector<std::string> paths;
};

class Removals {
public:
    explicit Removals(Database& database) : database_(&database) {}

    void add(NodeId node, const std::string& user, const std::vector<std::string>& paths);
    // Those that may have any.
    std::set<NodeId> nodes();
    std::vector<Removal> oldest(NodeId node, std::int64_t most);
    void remove(std::int64_t id);
    std::optional<NodeId> node_of(std::int64_t id) {
        return database_->value<NodeId>("SELECT node FROM removals WHERE id = ?", id);
    }
    void rolled_back() { nodes_.reset(); }

private:
    Database* database_;
    std::optional<std::set<NodeId>> nodes_;
};

}  // namespace rmgr
