// Pilots, how their sites have fared, and the brokers that borrow from this one.
#pragma once

#include "core/job/attempt.hpp"
#include "core/sites/pilot.hpp"
#include "store/file/database.hpp"

namespace rmgr {

class PilotRecords {
public:
    explicit PilotRecords(Database& database) : database_(&database) {}

    std::int64_t next_id();
    // Of those that have ended, only a user's latest at each site are kept.
    void save(const Pilot& pilot);
    std::vector<Pilot> all();
    std::vector<Pilot> live();
    std::optional<Pilot> with_token(std::int64_t token);

    void save(const SiteHealth& health);
    std::vector<SiteHealth> sites();

    // Those that have been silent for a week are forgotten, as are all but a user's latest.
    void save(const Borrower& borrower);
    std::vector<Borrower> borrowers(WallTime now);

private:
    Database* database_;
};

}  // namespace rmgr
