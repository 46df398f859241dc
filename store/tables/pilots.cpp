#include "store/tables/pilots.hpp"

namespace rmgr {
namespace {

constexpr std::int64_t most_kept = 100;

}  // namespace

std::int64_t PilotRecords::next_id() {
    return database_->value<std::int64_t>("SELECT max(id) FROM pilots").value_or(0) + 1;
}

void PilotRecords::save(const Pilot& pilot) {
    database_->write(insert_into("pilots", columns<Pilot>(), "REPLACE"), pilot);
    if (!pilot.ended_at) return;
    database_->write(
        "DELETE FROM pilots WHERE id IN (SELECT id FROM pilots WHERE site = ? AND user = ? AND "
        "ended_at NOTNULL ORDER BY id DESC LIMIT -1 OFFSET ?)",
        pilot.site, pilot.user, most_kept);
}

std::vector<Pilot> PilotRecords::all() {
    return rows_of<Pilot>(*database_, "pilots ORDER BY id");
}

std::vector<Pilot> PilotRecords::live() {
    return rows_of<Pilot>(*database_, "pilots WHERE ended_at IS NULL");
}

std::optional<Pilot> PilotRecords::with_token(std::int64_t token) {
    return first_of(rows_of<Pilot>(*database_, "pilots WHERE token = ?", token));
}

void PilotRecords::save(const SiteHealth& health) {
    database_->write(insert_into("sites", columns<SiteHealth>(), "REPLACE"), health);
}

std::vector<SiteHealth> PilotRecords::sites() {
    return rows_of<SiteHealth>(*database_, "sites");
}

void PilotRecords::save(const Borrower& borrower) {
    database_->write(insert_into("borrowers", columns<Borrower>(), "REPLACE"), borrower);
    database_->write(
        "DELETE FROM borrowers WHERE user = ? AND name IN (SELECT name FROM borrowers WHERE "
        "user = ? ORDER BY seen_at DESC LIMIT -1 OFFSET ?)",
        borrower.user, borrower.user, most_kept);
}

std::vector<Borrower> PilotRecords::borrowers(WallTime now) {
    return rows_of<Borrower>(*database_, "borrowers WHERE seen_at > ? ORDER BY user, name",
                             WallTime{now - std::chrono::weeks{1}});
}

}  // namespace rmgr
