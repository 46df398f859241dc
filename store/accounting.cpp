// Stores and loads usage, reservations, and the run times that predictions are based on.
#include <fmt/core.h>

#include <algorithm>

#include "store/store.hpp"

namespace rmgr {
namespace {

constexpr std::int64_t jobs_for_prediction = 5000;
constexpr std::chrono::days longest_spread{366};

WallTime hour_of(WallTime time) {
    return std::chrono::floor<std::chrono::hours>(time);
}

using HourlyUsage = std::map<std::pair<WallTime, Owner>, Consumption>;

// Spreads the usage evenly over the attempt's time, so that a long job counts in each month that it
// ran.
void spread(const UsageRecord& usage_record, const Result& result, WallTime now,
            HourlyUsage& usage) {
    const Owner owner{usage_record.queue, usage_record.association.user,
                      usage_record.association.account};
    const WallTime end = std::min(result.ended_at.value_or(now), now);
    // If the clock was changed during the attempt, the period could otherwise be decades long.
    const WallTime start =
        std::clamp<WallTime>(result.started_at.value_or(end), end - longest_spread, end);
    for (WallTime hour = hour_of(start); hour <= end; hour += std::chrono::hours{1}) {
        const auto part =
            std::min<WallTime>(end, hour + std::chrono::hours{1}) - std::max(start, hour);
        usage[{hour, owner}].add(usage_record.consumption,
                                 start == end ? 1 : seconds_in(part) / seconds_in(end - start));
    }
}

}  // namespace

void Store::record_usage(std::span<const Transition> transitions, WallTime now) {
    static const std::string add_usage =
        fmt::format("{} ON CONFLICT DO UPDATE SET {}",
                    insert_into("usage", "hour, account, user, queue, " + columns<Consumption>()),
                    columns<Consumption>("$ = $ + excluded.$"));
    HourlyUsage usage;
    std::map<Association, double> balances;
    for (const Transition& transition : transitions) {
        if (!transition.usage_record) continue;
        spread(*transition.usage_record, transition.event.result.value(), now, usage);
        balances[transition.usage_record->association] = transition.usage_record->balance;
    }
    for (const auto& [key, sum] : usage) {
        const auto& [hour, owner] = key;
        database_.run(add_usage, hour, owner.account, owner.user, owner.queue, sum);
    }
    for (const auto& [association, balance] : balances)
        database_.run("REPLACE INTO balances VALUES (?, ?, ?, ?)", association.account,
                      association.user, balance, now);
}

std::map<Owner, Consumption> Store::usage_between(WallTime since, WallTime until) {
    Query query = database_.query(
        fmt::format("SELECT account, user, queue, {} FROM usage WHERE hour >= ? AND hour < ?"
                    " GROUP BY account, user, queue",
                    columns<Consumption>("sum($)")),
        since, until);
    std::map<Owner, Consumption> usage;
    Owner owner;
    for (Consumption sum; query.next(owner.account, owner.user, owner.queue, sum);)
        usage[owner] = sum;
    return usage;
}

std::optional<WallTime> Store::first_usage() {
    return database_.value<WallTime>("SELECT min(hour) FROM usage");
}

std::optional<std::int64_t> Store::reservation_with_token(const std::string& token) {
    return database_.value<std::int64_t>("SELECT id FROM reservations WHERE token = ?", token);
}

std::int64_t Store::add_reservation(std::span<Reservation> parts, const std::string& token,
                                    WallTime now) {
    database_.write("DELETE FROM reservations WHERE end <= ?", now);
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
    database_.write("DELETE FROM reservations WHERE id = ?", id);
}

void Store::load_accounting(ClusterState& cluster) {
    Query reservations =
        database_.query(fmt::format("SELECT {} FROM reservations", columns<Reservation>()));
    for (Reservation reservation; reservations.next(reservation);) cluster.reserve(reservation);

    Query balances = database_.query("SELECT account, user, balance, balance_at FROM balances");
    Association association;
    double balance = 0;
    for (WallTime at; balances.next(association.account, association.user, balance, at);)
        cluster.restore(association, balance, at);

    // An array counts as one run, with the mean time of its tasks.
    Query runs = database_.query(
        "SELECT user, signature, name, cpus, time_limit_s, run_s / ifnull("
        " (SELECT succeeded + failed FROM arrays WHERE job = jobs.id), 1) FROM"
        " (SELECT * FROM jobs INDEXED BY jobs_ended WHERE ended_at NOTNULL ORDER BY id DESC LIMIT "
        "?)"
        " AS jobs JOIN profiles ON profiles.id = profile"
        " WHERE state IN ('succeeded', 'failed') AND run_s NOTNULL ORDER BY ended_at",
        jobs_for_prediction);
    std::string user;
    std::string name;
    std::int64_t signature = 0;
    Request request;
    for (Duration ran; runs.next(user, signature, name, request.cpus, request.time_limit, ran);)
        cluster.predictor().learn(user, similarity_key_of(signature, name), request, ran);
}

}  // namespace rmgr
