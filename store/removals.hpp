// Files that a process of their owner's has yet to remove.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "store/database.hpp"

namespace rmgr {

struct Removal {
    std::int64_t id = 0;  // never reused
    std::string user;
    std::vector<std::string> paths;
};

// Writes need the store's transaction to have begun.
class Removals {
public:
    explicit Removals(Database& database) : database_(&database) {}

    void add(const std::string& user, const std::vector<std::string>& paths);
    std::vector<Removal> oldest(std::int64_t most);
    void remove(std::int64_t id);
    void rolled_back() { known_empty_ = false; }

private:
    Database* database_;
    bool known_empty_ = false;
};

}  // namespace rmgr
