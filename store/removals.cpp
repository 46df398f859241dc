#include "store/removals.hpp"

namespace rmgr {

void Removals::add(const std::string& user, const std::vector<std::string>& paths) {
    // Each removal is one command line.
    constexpr std::ptrdiff_t most_paths = 200;
    for (auto first = paths.begin(); first != paths.end();) {
        const auto last = first + std::min(paths.end() - first, most_paths);
        database_->run("INSERT INTO removals (user, paths) VALUES (?, ?)", user,
                       std::vector(std::exchange(first, last), last));
    }
    known_empty_ = false;
}

std::vector<Removal> Removals::oldest(std::int64_t most) {
    if (known_empty_) return {};
    Query query =
        database_->query("SELECT id, user, paths FROM removals ORDER BY id LIMIT ?", most);
    std::vector<Removal> due;
    for (Removal each; query.next(each.id, each.user, each.paths);) due.push_back(each);
    known_empty_ = due.empty();
    return due;
}

void Removals::remove(std::int64_t id) {
    database_->run("DELETE FROM removals WHERE id = ?", id);
}

}  // namespace rmgr
