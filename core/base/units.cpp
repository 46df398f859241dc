#include "core/base/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view size_prefixes = "bkmgtp";
constexpr std::string_view digits = "0123456789";

struct TimeUnit {
    std::string_view suffix;
    Duration length;
};
constexpr std::array<TimeUnit, 5> time_units{
    {{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

std::string_view take_while(std::string_view& text, std::string_view allowed) {
    const std::string_view taken = text.substr(0, text.find_first_not_of(allowed));
    text.remove_prefix(taken.size());
    return taken;
}

std::optional<double> take_number(std::string_view& text) {
    const std::string_view number = take_while(text, "0123456789.");
    double value = 0;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), value);
    if (error != std::errc{} || end != number.end()) return std::nullopt;
    take_while(text, " ");
    return value;
}

Error bad_duration(std::string_view text) {
    return {ErrorKind::usage, fmt::format("{} is not a duration", in_quotes(text)),
            "write it like 90s, 10m, 2h30m, 3d or 1:30:00"};
}

double clock_microseconds(std::string_view text) {
    const auto parts = split(text, ':');
    if (text.find_first_not_of("0123456789:") != std::string_view::npos) throw bad_duration(text);
    if (parts.size() == 2 && parse_integer(parts[0]) && parse_integer(parts[1])) {
        throw Error{ErrorKind::usage, fmt::format("{} could be hours or minutes", in_quotes(text)),
                    fmt::format("write {0}h{1}m or {0}m{1}s", parts[0], parts[1])};
    }
    if (parts.size() != 3) throw bad_duration(text);
    const auto hours = parse_integer(parts[0]);
    const auto minutes = parse_integer(parts[1]);
    const auto seconds = parse_integer(parts[2]);
    if (!hours || !minutes || !seconds || *minutes > 59 || *seconds > 59) throw bad_duration(text);
    return (static_cast<double>(*hours) * 3600 + static_cast<double>(*minutes * 60 + *seconds)) *
           1e6;
}

double suffixed_microseconds(std::string_view text) {
    const std::string lower = lower_case(text);
    std::string_view rest = lower;
    double total = 0;
    const auto* unit = time_units.begin();
    do {
        const auto number = take_number(rest);
        if (!number) throw bad_duration(text);
        if (rest.empty() && unit == time_units.begin()) {
            throw Error{ErrorKind::usage,
                        fmt::format("the duration {} has no unit", in_quotes(text)),
                        fmt::format("write {0}s, {0}m or {0}h", trim(text))};
        }
        // The search continues after the previous unit, which rejects `5m2h` and `1h1h`.
        unit =
            std::ranges::find(unit, time_units.end(), take_while(rest, "dhms"), &TimeUnit::suffix);
        if (unit == time_units.end()) throw bad_duration(text);
        total += *number * static_cast<double>(unit->length.count());
        ++unit;
        take_while(rest, " ");
    } while (!rest.empty());
    return total;
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view text) {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end()) return std::nullopt;
    return value;
}

Bytes parse_size(std::string_view text) {
    const std::string lower = lower_case(trim(text));
    std::string_view unit = lower;
    const auto number = take_number(unit);
    if (number && unit.empty()) {
        throw Error{ErrorKind::usage, fmt::format("the size {} has no unit", in_quotes(text)),
                    fmt::format("write {0}M or {0}G", lower)};
    }
    const std::size_t power = number ? size_prefixes.find(unit.front()) : std::string_view::npos;
    const std::string_view tail = unit.empty() ? unit : unit.substr(1);
    if (power == std::string_view::npos ||
        (!tail.empty() && (power <= 0 || (tail != "b" && tail != "ib" && tail != "i")))) {
        throw Error{ErrorKind::usage, fmt::format("{} is not a size", in_quotes(text)),
                    "write it like 512M, 1.5G or 4GiB"};
    }
    const double size = std::ldexp(number.value_or(0), 10 * static_cast<int>(power));
    if (size > static_cast<double>(largest_size)) {
        throw Error{ErrorKind::usage, fmt::format("the size {} is too large", in_quotes(text)),
                    fmt::format("the limit is {}", format_size(largest_size))};
    }
    return std::llround(size);
}

Duration parse_duration(std::string_view text) {
    const std::string_view trimmed = trim(text);
    const double microseconds = trimmed.find(':') == std::string_view::npos
                                    ? suffixed_microseconds(trimmed)
                                    : clock_microseconds(trimmed);
    if (microseconds > static_cast<double>(longest_duration.count())) {
        throw Error{ErrorKind::usage, fmt::format("the duration {} is too long", in_quotes(text)),
                    fmt::format("the limit is {}", format_duration(longest_duration))};
    }
    return Duration{std::llround(microseconds)};
}

std::string format_size(Bytes size) {
    auto value = static_cast<double>(size);
    std::size_t power = 0;
    for (; value >= 1024 && power + 1 < size_prefixes.size(); ++power) value /= 1024;
    // The size is rounded down, so that a user who is told "at most 23.4G" can request that size.
    const double shown = value < 100 ? std::floor(value * 10 + 1e-6) / 10 : std::floor(value);
    return fmt::format("{}{}", shown, std::string_view{"BKMGTP"}.at(power));
}

std::string format_duration(Duration duration) {
    if (duration < 1ms) return "0s";
    if (duration < 1s) return fmt::format("{}ms", duration / 1ms);
    if (duration < 10s) return fmt::format("{}s", static_cast<double>(duration / 100ms) / 10);
    const auto* major = std::ranges::find_if(
        time_units, [&](const TimeUnit& unit) { return duration >= unit.length; });
    const auto* minor = std::next(major);
    const auto rest = major->suffix == "s" ? 0 : duration % major->length / minor->length;
    const std::string text = fmt::format("{}{}", duration / major->length, major->suffix);
    return rest == 0 ? text : fmt::format("{}{}{}", text, rest, minor->suffix);
}

std::string format_utc(WallTime time) {
    const auto day = std::chrono::floor<std::chrono::days>(time);
    const std::chrono::year_month_day date{day};
    const std::chrono::hh_mm_ss clock{time - day};
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                       clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                       clock.subseconds().count());
}

std::optional<WallTime> parse_utc(std::string_view text) {
    constexpr std::string_view separators = "--T::.Z";
    constexpr std::array<std::size_t, separators.size()> widths{4, 2, 2, 2, 2, 2, 3};
    std::array<int, separators.size()> part{};
    for (std::size_t index = 0; index < part.size(); ++index) {
        const std::string_view number = take_while(text, digits);
        if (number.size() != widths.at(index) || !text.starts_with(separators[index])) return {};
        text.remove_prefix(1);
        part.at(index) = static_cast<int>(parse_integer(number).value_or(0));
    }
    const auto date = std::chrono::year{part[0]} / part[1] / part[2];
    if (!date.ok() || !text.empty()) return std::nullopt;
    return std::chrono::sys_days{date} + part[3] * 1h + part[4] * 1min + part[5] * 1s +
           part[6] * 1ms;
}

}  // namespace rmgr
