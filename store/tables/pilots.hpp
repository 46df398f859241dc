// Stores pilots, the health of their sites, and the brokers that borrow from this one.
#pragma once

#include "core/storage/tables.hpp"
#include "store/file/database.hpp"

namespace rmgr {

class PilotRecords final : public PilotTable {
public:
    explicit PilotRecords(Database& database) : database_(&database) {}

    std::int64_t next_id() override;
    void save(const Pilot& pilot) override;
    std::vector<Pilot> all() override;
    std::vector<Pilot> live() override;
    std::optional<Pilot> with_token(std::int64_t token) override;

    void save(const SiteHealth& health) override;
    std::vector<SiteHealth> sites() override;

    void save(const Borrower& borrower) override;
    std::vector<Borrower> borrowers(WallTime now) override;

private:
    Database* database_;
};

}  // namespace rmgr
