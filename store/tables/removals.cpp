#include "store/tables/removals.hpp"

namespace rmgr {

void Removals::add(NodeId node, const std::string& user, const std::vector<std::string>& paths) {
    // Each removal becomes one command line, so its length is limited.
    constexpr std::ptrdiff_t most_paths = 200;
    for (auto first = paths.begin(); first != paths.end();) {
        const auto last = first + std::min(paths.end() - first, most_paths);
        database_->write("INSERT INTO removals (node, user, paths) VALUES (?, ?, ?)", node, user,
                         std::vector(std::exchange(first, last), last));
    }
    if (nodes_) nodes_->insert(node);
}

std::set<NodeId> Removals::nodes() {
    if (nodes_) return *nodes_;
    std::set<NodeId> found;
    Query query = database_->query("SELECT DISTINCT node FROM removals");
    for (NodeId node = 0; query.next(node);) found.insert(node);
    return nodes_.emplace(std::move(found));
}

std::vector<Removal> Removals::oldest(NodeId node, std::int64_t most) {
    Query query = database_->query(
        "SELECT id, user, paths FROM removals WHERE node = ? ORDER BY id LIMIT ?", node, most);
    std::vector<Removal> due;
    for (Removal each; query.next(each.id, each.user, each.paths);) due.push_back(each);
    if (due.empty() && nodes_) nodes_->erase(node);
    return due;
}

void Removals::remove(std::int64_t id) {
    database_->write("DELETE FROM removals WHERE id = ?", id);
}

}  // namespace rmgr
