// The values of --each and --table, stored in chunks under the token of their job.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/storage/tables.hpp"
#include "store/file/database.hpp"

namespace rmgr {

class Rows final : public RowTable {
public:
    explicit Rows(Database& database) : database_(&database) {}

    void add(const std::string& token, std::int64_t first, std::int64_t count,
             std::string_view values) override;
    bool complete(const std::string& token, std::int64_t count, std::size_t width) override;
    void drop_unclaimed(const std::string& token) override;
    std::vector<std::string> unclaimed() override;

    std::vector<std::string> values_of(const JobSpec& spec, const std::optional<std::string>& token,
                                       Position position) override;

private:
    // Returns an empty list if there is no such row.
    std::vector<std::string> row(const std::string& token, std::int64_t number);

    Database* database_;
    // These fields cache the chunk that was read last.
    std::string token_;
    std::int64_t first_ = 0;
    std::int64_t count_ = 0;
    std::vector<std::string> values_;
};

}  // namespace rmgr
