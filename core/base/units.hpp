// Sizes, durations and times, as users write and read them.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rmgr {

using Bytes = std::int64_t;
using Duration = std::chrono::microseconds;
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

constexpr Bytes kib = 1024;
constexpr Bytes mib = 1024 * kib;
constexpr Bytes gib = 1024 * mib;
constexpr Bytes largest_size = gib * 1024 * 1024 * 1024;
constexpr Duration longest_duration = std::chrono::days{36500};

// The wall clock is for dates. The steady clock is for delays, and stops while the machine sleeps.
struct Now {
    WallTime wall;
    Duration steady{};

    [[nodiscard]] Duration steady_at(WallTime time) const { return steady + (time - wall); }
    [[nodiscard]] WallTime wall_at(Duration time) const {
        return wall + std::chrono::ceil<WallTime::duration>(time - steady);
    }
};

inline double seconds_in(Duration duration) {
    return std::chrono::duration<double>{duration}.count();
}

template <class Time>
std::optional<Time> sooner(std::optional<Time> one, std::optional<Time> other) {
    return !one || (other && other < one) ? other : one;
}

// All of `text` must be a decimal integer.
std::optional<std::int64_t> parse_integer(std::string_view text);

// Accepts forms such as `512M`, `1.5G`, `4gb` and `4GiB`, and otherwise throws a usage error.
Bytes parse_size(std::string_view text);
// Accepts forms such as `90s`, `2h30m`, `500ms` and `1:30:00`, and otherwise throws a usage error.
Duration parse_duration(std::string_view text);

// Both functions round for readability, to a form that the parsers accept: `1.5G`, `2h30m`.
std::string format_size(Bytes size);
std::string format_duration(Duration duration);

// Both functions use the form `2026-01-31T14:00:00.120Z`.
std::string format_utc(WallTime time);
std::optional<WallTime> parse_utc(std::string_view text);

}  // namespace rmgr
