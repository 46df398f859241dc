// The values of --each and --table, stored in chunks under the token of their job.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "store/file/database.hpp"

namespace rmgr {

class Rows {
public:
    explicit Rows(Database& database) : database_(&database) {}

    // `values` holds each value of each row, followed by a NUL.
    void add(const std::string& token, std::int64_t first, std::int64_t count,
             std::string_view values);
    // Whether rows 1 to `count` have arrived, each with `width` values.
    bool complete(const std::string& token, std::int64_t count, std::size_t width);
    // Those whose job never came.
    void drop_unclaimed(const std::string& token);
    std::vector<std::string> unclaimed();

    // What the placeholders stand for in one task: its row, and its point of the grid.
    std::vector<std::string> values_of(const JobSpec& spec, const std::optional<std::string>& token,
                                       Position position);

private:
    // Empty if there is no such row.
    std::vector<std::string> row(const std::string& token, std::int64_t number);

    Database* database_;
    // The chunk that was read last.
    std::string token_;
    std::int64_t first_ = 0;
    std::int64_t count_ = 0;
    std::vector<std::string> values_;
};

}  // namespace rmgr
