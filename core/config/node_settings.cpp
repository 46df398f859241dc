#include "core/config/node_settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/expression.hpp"
#include "core/base/text.hpp"

namespace rmgr {
namespace {

constexpr auto days =
    name_list("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday");

std::optional<std::int64_t> minute_in(std::string_view text) {
    const auto parts = split(trim(text), ':');
    if (parts.size() != 2) return std::nullopt;
    const std::int64_t hour = parse_integer(parts[0]).value_or(-1);
    const std::int64_t minute = parse_integer(parts[1]).value_or(-1);
    const bool valid =
        hour >= 0 && minute >= 0 && minute < 60 && (hour < 24 || (hour == 24 && minute == 0));
    return valid ? std::optional{(hour * 60) + minute} : std::nullopt;
}

// Returns nothing if the entry is malformed.
std::optional<bool> covers(std::string_view entry, int day, int minute) {
    const std::string word = lower_case(trim(entry));
    for (int each = 0; const std::string_view name : days) {
        if (word == name || word == name.substr(0, 3)) return each == day;
        ++each;
    }
    const auto ends = split(word, '-');
    const auto from = ends.size() == 2 ? minute_in(ends[0]) : std::nullopt;
    const auto until = ends.size() == 2 ? minute_in(ends[1]) : std::nullopt;
    if (!from || !until || from == until) return std::nullopt;
    return *from < *until ? minute >= *from && minute < *until : minute >= *from || minute < *until;
}

}  // namespace

std::optional<ConfigProblem> WorkerSettings::fault() const {
    if (trim(site) != site || site.empty() || site.find(',') != std::string::npos)
        return ConfigProblem{"site", "is not a valid name", "give one word, such as \"campus\""};
    if (std::ranges::any_of(shared, [](const std::string& path) { return !path.starts_with('/'); }))
        return ConfigProblem{"shared", "has a path that is not full", "start each with /"};
    try {
        if (accept) static_cast<void>(Expression{*accept});
    } catch (const Error& error) {
        return ConfigProblem{"accept", std::string{"is wrong: "} + error.what(), error.hint()};
    }
    return std::nullopt;
}

bool OfferRules::within_hours(int day, int minute) const {
    return hours.empty() || std::ranges::any_of(hours, [&](const std::string& entry) {
               return covers(entry, day, minute).value_or(false);
           });
}

std::optional<ConfigProblem> OfferRules::fault() const {
    for (const std::string& entry : hours) {
        if (!covers(entry, 0, 0).has_value())
            return ConfigProblem{"hours", "has " + in_quotes(entry),
                                 R"(list times and days, as in ["18:00-08:00", "sat", "sun"])"};
    }
    return std::nullopt;
}

void check_node_name(std::string_view name) {
    constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz0123456789_-.";
    if (!name.empty() && name.size() <= 64 && name.find_first_of("-.") != 0 &&
        lower_case(name).find_first_not_of(letters) == std::string::npos)
        return;
    throw Error{ErrorKind::usage, fmt::format("{} cannot be a node's name", in_quotes(name)),
                "give --name up to 64 letters, digits, '.', - and _"};
}

}  // namespace rmgr
