#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <map>

#include "cmd/cli/commands.hpp"
#include "cmd/cli/input/begin_time.hpp"
#include "cmd/cli/input/selection.hpp"
#include "cmd/cli/view/output.hpp"
#include "cmd/cli/view/usage_rows.hpp"
#include "core/text.hpp"
#include "exec/system.hpp"

namespace rmgr::cli {
namespace {

enum class Key : std::uint8_t { user, account, queue, day, week, month, year };
constexpr auto names(Key /*tag*/) {
    return name_list("user", "account", "queue", "day", "week", "month", "year");
}

struct Grouping {
    UsageColumns columns;
    std::optional<Key> period;
};

Grouping grouping_in(const Arguments& arguments) {
    Grouping by;
    for (const std::string& list : arguments.values("by")) {
        for (const std::string_view word : split(list, ',')) {
            const auto key = from_name<Key>(lower_case(trim(word)));
            if (!key || (key >= Key::day && by.period)) {
                throw Error{
                    ErrorKind::usage, fmt::format("usage cannot be grouped by {}", in_quotes(word)),
                    "give any of user, account and queue, and one of day, week, month and year"};
            }
            if (key == Key::user) by.columns.user = true;
            if (key == Key::account) by.columns.account = true;
            if (key == Key::queue) by.columns.queue = true;
            if (key >= Key::day) by.period = key;
        }
    }
    by.columns.period = by.period.has_value();
    // Shares are not kept by queue.
    if (by.columns.has_shares() && arguments.has("queue")) by.columns.user = true;
    return by;
}

struct Period {
    std::string name;
    WallTime end;
};

// By the user's calendar. A week starts on Monday, and goes by that date.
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
    std::string_view form = "2026-01-31";
    if (length == Key::week) date.tm_mday -= (date.tm_wday + 6) % 7;
    if (length >= Key::month) date.tm_mday = 1;
    if (length == Key::year) date.tm_mon = 0;
    if (length >= Key::month) form = length == Key::month ? "2026-01" : "2026";
    const std::string name = local_time(midnight(date)).substr(0, form.size());
    if (length <= Key::week) date.tm_mday += length == Key::week ? 7 : 1;
    if (length >= Key::month) date.tm_mon += length == Key::year ? 12 : 1;
    return {name, midnight(date)};
}

bool is_wanted(const Arguments& arguments, const Owner& owner) {
    return arguments.value("user").value_or(owner.user) == owner.user &&
           arguments.value("account").value_or(owner.account) == owner.account &&
           arguments.value("queue").value_or(owner.queue) == owner.queue;
}

void add_groups(std::vector<UsageRow>& rows, const message::UsageReport& report,
                const Arguments& arguments, UsageColumns by,
                const std::optional<std::string>& period = {}) {
    const auto kept = [](bool wanted, const std::string& text) {
        return wanted && !text.empty() ? std::optional{text} : std::nullopt;
    };
    std::map<std::array<std::optional<std::string>, 3>, Consumption> sums;
    for (const auto& [owner, consumption] : report.parts) {
        if (!is_wanted(arguments, owner)) continue;
        sums[{kept(by.account, owner.account), kept(by.user, owner.user),
              kept(by.queue, owner.queue)}]
            .add(consumption);
    }
    for (const auto& [key, sum] : sums)
        rows.push_back({.period = period,
                        .account = key[0],
                        .user = key[1],
                        .queue = key[2],
                        .consumption = sum});
}

struct Usage {
    std::optional<WallTime> since;
    std::optional<WallTime> until;
    Duration half_life{};
    std::vector<UsageRow> rows;

    static void fields(auto& self, auto& visit) {
        visit("since", self.since);
        visit("until", self.until);
        visit("half_life_s", self.half_life);
        visit("usage", self.rows);
    }
};

void gather(Usage& usage, const Arguments& arguments, const Grouping& by) {
    Client client{chosen_instance(arguments)};
    const message::UsageReport whole = client.call(message::UsageQuery{usage.since, usage.until});
    usage.half_life = whole.half_life;
    if (by.columns.has_shares()) {
        for (const message::UsageLine& line : whole.usage) {
            if (!is_wanted(arguments,
                           {.user = line.user.value_or(""), .account = line.account.value_or("")}))
                continue;
            usage.rows.push_back({{},
                                  line.account,
                                  line.user,
                                  {},
                                  line.weight,
                                  line.share,
                                  line.recent_share,
                                  line.recent,
                                  line.consumption});
        }
    } else if (!by.period) {
        add_groups(usage.rows, whole, arguments, by.columns);
    } else if (whole.first) {
        const WallTime last = std::min(usage.until.value_or(WallTime::max()), wall_time());
        for (WallTime start = std::max(*whole.first, usage.since.value_or(WallTime{}));
             start <= last;) {
            const Period period = period_at(start, *by.period);
            const WallTime end = std::min(period.end, usage.until.value_or(period.end));
            add_groups(usage.rows, client.call(message::UsageQuery{start, end}), arguments,
                       by.columns, period.name);
            start = period.end;
        }
    }
}

int usage(const Arguments& arguments) {
    if (arguments.has("csv") && arguments.has("json"))
        throw Error{ErrorKind::usage, "--csv and --json both say how to print", "give one of them"};
    const Grouping by = grouping_in(arguments);
    Usage usage;
    if (const auto since = arguments.value("since")) usage.since = parse_since(*since, wall_time());
    if (const auto until = arguments.value("until")) usage.until = parse_since(*until, wall_time());
    if (usage.until && usage.since >= usage.until)
        throw Error{ErrorKind::usage, "--until is not after --since",
                    "give the earlier time to --since"};
    gather(usage, arguments, by);
    if (arguments.has("json")) {
        print_json(usage);
    } else if (arguments.has("csv")) {
        print(usage_csv(usage.rows, by.columns));
    } else {
        print(usage_table(usage.rows, by.columns));
        if (usage.rows.empty())
            note(arguments.options.empty() ? "nothing has run yet" : "no usage matches");
    }
    return exit_done;
}

}  // namespace

Command usage_command() {
    constexpr auto keys = names(Key{});
    return {
        .description =
            "Shows what each user and account has booked: hours of CPUs, of GPUs and of gigabytes "
            "of memory, and the CPU-hours that were charged for them. A job is charged what it "
            "booked for as long as it ran, whatever it used. CPU% is how much of their CPUs the "
            "jobs "
            "that have ended did use.\n\n"
            "SHARE is what the weights give each, and RECENT its part of recent charges, which "
            "fade "
            "with the half-life. Whoever is furthest below their share is served first.\n\n"
            "With --by it sums by user, account, queue and period instead. Usage is kept by the "
            "hour, "
            "and pruning jobs changes none of it.",
        .options = {{"by",
                     0,
                     "KEY,...",
                     "Sum by user, account, queue, and day, week, month or year",
                     Offer::choices,
                     {keys.begin(), keys.end()}},
                    {"since", 0, "WHEN", "Count the hours from: 30d, 2026-01-01"},
                    {"until", 0, "WHEN", "Count the hours before this"},
                    {"user", 0, "NAME", "Only this user"},
                    {"account", 0, "NAME", "Only this account"},
                    {"queue", 'q', "NAME", "Only this queue"},
                    json_option(),
                    {.name = "csv", .help = "Print CSV, for a spreadsheet"}},
        .examples = {{"rmgr usage", "See who is above or below their share"},
                     {"rmgr usage --by user --since 30d",
                      "Report last month's GPU-hours for each person"},
                     {"rmgr usage --by month,account --csv", "Export each account's months"}},
        .run = usage,
    };
}

}  // namespace rmgr::cli
