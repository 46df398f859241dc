// What scheduling keeps beyond the jobs: usage, reservations, and the run times that it predicts
// by.
#include <fmt/core.h>

#include "store/store.hpp"

namespace rmgr {
namespace {

constexpr std::int64_t jobs_that_teach = 5000;

WallTime hour_of(WallTime time) {
    return std::chrono::floor<std::chrono::hours>(time);
}

}  // namespace

void Store::record_bill(const Bill& bill, WallTime now) {
    static const std::string sql = fmt::format(
        "{} ON CONFLICT DO UPDATE SET balance = excluded.balance, balance_at = "
        "excluded.balance_at, {}",
        insert_into("usage", "hour, account, user, balance, balance_at, " + columns<Consumption>()),
        columns<Consumption>("$ = $ + excluded.$"));
    database_.run(sql, hour_of(now), bill.payer.account, bill.payer.user, bill.balance, now,
                  bill.consumption);
}

std::map<Payer, Consumption> Store::usage_since(WallTime since) {
    Query query = database_.query(
        fmt::format("SELECT account, user, {} FROM usage WHERE hour >= ? GROUP BY account, user",
                    columns<Consumption>("sum($)")),
        hour_of(since));
    std::map<Payer, Consumption> usage;
    Payer payer;
    for (Consumption sum; query.next(payer.account, payer.user, sum);) usage[payer] = sum;
    return usage;
}

std::optional<std::int64_t> Store::reservation_with_token(const std::string& token) {
    return database_.value<std::int64_t>("SELECT id FROM reservations WHERE token = ?", token);
}

std::int64_t Store::add_reservation(std::span<Reservation> parts, const std::string& token,
                                    WallTime now) {
    begin();
    database_.run("DELETE FROM reservations WHERE end <= ?", now);
    const std::int64_t id =
        database_.value<std::int64_t>("SELECT value FROM counters WHERE name = 'reservation'")
            .value_or(0) +
        1;
    database_.run("REPLACE INTO counters VALUES ('reservation', ?)", id);
    for (Reservation& part : parts) {
        part.id = id;
        database_.run(insert_into("reservations", "token, " + columns<Reservation>()), token, part);
    }
    return id;
}

void Store::remove_reservation(std::int64_t id) {
    begin();
    database_.run("DELETE FROM reservations WHERE id = ?", id);
}

void Store::load_accounting(Ledger& ledger) {
    Query reservations =
        database_.query(fmt::format("SELECT {} FROM reservations", columns<Reservation>()));
    for (Reservation reservation; reservations.next(reservation);) ledger.reserve(reservation);

    Query balances = database_.query(
        "SELECT account, user, balance, max(balance_at) FROM usage GROUP BY account, user");
    Payer payer;
    double balance = 0;
    for (WallTime at; balances.next(payer.account, payer.user, balance, at);)
        ledger.restore(payer, balance, at);

    // An array counts as one run, of its tasks' mean.
    Query runs = database_.query(
        "SELECT user, signature, name, cpus, time_limit_s, run_s / ifnull("
        " (SELECT succeeded + failed FROM arrays WHERE job = jobs.id), 1) FROM"
        " (SELECT * FROM jobs INDEXED BY jobs_ended WHERE ended_at NOTNULL ORDER BY id DESC LIMIT "
        "?)"
        " AS jobs JOIN profiles ON profiles.id = profile"
        " WHERE state IN ('succeeded', 'failed') AND run_s NOTNULL ORDER BY ended_at",
        jobs_that_teach);
    std::string user;
    std::string name;
    std::int64_t signature = 0;
    Request request;
    for (Duration ran; runs.next(user, signature, name, request.cpus, request.time_limit, ran);)
        ledger.predictor().learn(user, kinship_of(signature, name), request, ran);
}

}  // namespace rmgr
