#include "store/tables/rows.hpp"

#include <algorithm>

#include "core/placeholders/parameters.hpp"

namespace rmgr {

void Rows::add(const std::string& token, std::int64_t first, std::int64_t count,
               std::string_view values) {
    database_->write("INSERT OR IGNORE INTO row_chunks VALUES (?, ?, ?, ?, CAST(? AS BLOB))", token,
                     first, count, std::ranges::count(values, '\0'), values);
}

bool Rows::complete(const std::string& token, std::int64_t count, std::size_t width) {
    Query chunks = database_->query(
        "SELECT first_row, row_count, value_count FROM row_chunks WHERE token = ? ORDER BY "
        "first_row",
        token);
    std::int64_t next = 1;
    for (std::int64_t first = 0, rows = 0, values = 0; chunks.next(first, rows, values);
         next += rows) {
        if (first != next || values != rows * static_cast<std::int64_t>(width)) return false;
    }
    return next == count + 1;
}

void Rows::drop_unclaimed(const std::string& token) {
    database_->write(
        "DELETE FROM row_chunks WHERE token = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE token = "
        "?1)",
        token);
}

std::vector<std::string> Rows::unclaimed() {
    Query query = database_->query(
        "SELECT DISTINCT token FROM row_chunks"
        " WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.token = row_chunks.token)");
    std::vector<std::string> tokens;
    for (std::string token; query.next(token);) tokens.push_back(token);
    return tokens;
}

std::vector<std::string> Rows::values_of(const JobSpec& spec,
                                         const std::optional<std::string>& token,
                                         Position position) {
    const std::int64_t number = row_of(spec, position);
    return task_values(spec, position,
                       number == 0 ? std::vector<std::string>{} : row(token.value_or(""), number));
}

std::vector<std::string> Rows::row(const std::string& token, std::int64_t number) {
    const auto cached = [&] {
        return token == token_ && number >= first_ && number < first_ + count_;
    };
    if (!cached()) {
        token_ = token;
        count_ = 0;
        database_
            ->query(
                "SELECT first_row, row_count, content FROM row_chunks WHERE token = ? AND "
                "first_row <= ?"
                " ORDER BY first_row DESC LIMIT 1",
                token, number)
            .next(first_, count_, values_);
        if (!cached()) return {};
    }
    const std::int64_t width = std::ssize(values_) / count_;
    const auto start = values_.begin() + (number - first_) * width;
    return {start, start + width};
}

}  // namespace rmgr
