#include "cmd/api/operations/usage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <memory>

#include "cmd/api/options/time_values.hpp"
#include "core/base/text.hpp"
#include "exec/system/system.hpp"

namespace rmgr::op {
namespace {

using Key = UsageKey;

struct Period {
    std::string name;
    WallTime end;
};

// Periods follow the local calendar. A week starts on Monday, and is named after that date.
Period period_at(WallTime time, Key length) {
    const std::time_t seconds =
        std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
    std::tm date{};
    ::localtime_r(&seconds, &date);
    const auto midnight = [](std::tm day) {
        day.tm_hour = day.tm_min = day.tm_sec = 0;
        day.tm_isdst = -1;
        return WallTime{std::chrono::seconds{std::mktime(&day)}};
    };
    const char* form = "%F";
    if (length == Key::week) date.tm_mday -= (date.tm_wday + 6) % 7;
    if (length >= Key::month) date.tm_mday = 1;
    if (length == Key::year) date.tm_mon = 0;
    if (length >= Key::month) form = length == Key::month ? "%Y-%m" : "%Y";
    const std::string name = local_time(midnight(date), form);
    if (length <= Key::week) date.tm_mday += length == Key::week ? 7 : 1;
    if (length >= Key::month) date.tm_mon += length == Key::year ? 12 : 1;
    return {name, midnight(date)};
}

void continue_usage(Requester& broker, const std::shared_ptr<Usage>& usage,
                    const Then<UsageSummary>& done) {
    const auto& query = usage->next_query();
    if (!query) {
        done(usage->summary());
        return;
    }
    broker.request(*query, [&broker, usage, done](const message::UsageReport& report) {
        usage->add(report);
        broker.yield([&broker, usage, done] { continue_usage(broker, usage, done); });
    });
}

}  // namespace

Usage::Usage(Arguments arguments) : arguments_(std::move(arguments)) {
    read_grouping();
    if (const auto since = arguments_.value("since"))
        summary_.since = parse_since(*since, wall_time());
    if (const auto until = arguments_.value("until"))
        summary_.until = parse_since(*until, wall_time());
    if (summary_.until && summary_.since >= summary_.until)
        throw Error{ErrorKind::usage, "--until is not after --since",
                    "give the earlier time to --since"};
    next_query_ = {summary_.since, summary_.until};
}

void Usage::read_grouping() {
    for (const std::string& list : arguments_.values("by")) {
        for (const std::string_view word : split(list, ',')) {
            const auto key = from_name<Key>(lower_case(trim(word)));
            if (!key || (key >= Key::day && length_)) {
                throw Error{
                    ErrorKind::usage, fmt::format("usage cannot be grouped by {}", in_quotes(word)),
                    "give any of user, account and queue, and one of day, week, month and year"};
            }
            if (key == Key::user) columns_.user = true;
            if (key == Key::account) columns_.account = true;
            if (key == Key::queue) columns_.queue = true;
            if (key >= Key::day) length_ = key;
        }
    }
    columns_.period = length_.has_value();
    // Shares are not kept by queue.
    if (columns_.has_shares() && arguments_.has("queue")) columns_.user = true;
}

// The first report covers the whole time span, and each later one covers a period.
void Usage::add(const message::UsageReport& report) {
    next_query_.reset();
    summary_.half_life = report.half_life;
    if (columns_.has_shares()) {
        add_shares(report);
    } else if (!length_) {
        add_groups(report);
    } else if (period_) {
        add_groups(report);
        query_period(period_end_);
    } else if (report.first) {
        query_period(std::max(*report.first, summary_.since.value_or(WallTime{})));
    }
}

void Usage::query_period(WallTime start) {
    if (start > std::min(summary_.until.value_or(WallTime::max()), wall_time())) return;
    const Period period = period_at(start, length_.value());
    period_ = period.name;
    period_end_ = period.end;
    next_query_ = {start, std::min(period.end, summary_.until.value_or(period.end))};
}

bool Usage::is_wanted(const Owner& owner) const {
    return arguments_.value("user").value_or(owner.user) == owner.user &&
           arguments_.value("account").value_or(owner.account) == owner.account &&
           arguments_.value("queue").value_or(owner.queue) == owner.queue;
}

void Usage::add_shares(const message::UsageReport& report) {
    for (const message::UsageLine& line : report.usage) {
        if (!is_wanted({.user = line.user.value_or(""), .account = line.account.value_or("")}))
            continue;
        summary_.rows.push_back({.account = line.account,
                                 .user = line.user,
                                 .weight = line.weight,
                                 .share = line.share,
                                 .recent_share = line.recent_share,
                                 .recent = line.recent,
                                 .consumption = line.consumption});
    }
}

void Usage::add_groups(const message::UsageReport& report) {
    const auto kept = [](bool wanted, const std::string& text) {
        return wanted && !text.empty() ? std::optional{text} : std::nullopt;
    };
    std::map<std::array<std::optional<std::string>, 3>, Consumption> sums;
    for (const auto& [owner, consumption] : report.parts) {
        if (!is_wanted(owner)) continue;
        sums[{kept(columns_.account, owner.account), kept(columns_.user, owner.user),
              kept(columns_.queue, owner.queue)}]
            .add(consumption);
    }
    for (const auto& [key, sum] : sums)
        summary_.rows.push_back({.period = period_,
                                 .account = key[0],
                                 .user = key[1],
                                 .queue = key[2],
                                 .consumption = sum});
}

void run(Requester& broker, Usage operation, const Then<UsageSummary>& done) {
    continue_usage(broker, std::make_shared<Usage>(std::move(operation)), done);
}

}  // namespace rmgr::op
