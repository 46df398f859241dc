// Stores the files that still have to be removed by a process that runs as their owner.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "core/storage/tables.hpp"
#include "store/file/database.hpp"

namespace rmgr {

class Removals final : public RemovalTable {
public:
    explicit Removals(Database& database) : database_(&database) {}

    void add(NodeId node, const std::string& user, const std::vector<std::string>& paths) override;
    std::set<NodeId> nodes() override;
    std::vector<Removal> oldest(NodeId node, std::int64_t most) override;
    void remove(std::int64_t id) override;
    std::optional<NodeId> node_of(std::int64_t id) override {
        return database_->value<NodeId>("SELECT node FROM removals WHERE id = ?", id);
    }
    void rolled_back() { nodes_.reset(); }

private:
    Database* database_;
    std::optional<std::set<NodeId>> nodes_;
};

}  // namespace rmgr
