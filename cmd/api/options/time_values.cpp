#include "cmd/api/options/time_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <optional>
#include <string>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace rmgr {
namespace {

using std::chrono::system_clock;

class Reader {
public:
    Reader(std::string_view text, WallTime now) : rest_(text), now_(now) {
        const std::time_t seconds = system_clock::to_time_t(now);
        ::tzset();
        ::localtime_r(&seconds, &parts_);
        parts_.tm_hour = parts_.tm_min = parts_.tm_sec = 0;
    }

    std::optional<WallTime> read() {
        if (take("%Y-%m-%d")) return on_date();
        if (take("tomorrow")) {
            ++parts_.tm_mday;
            take_clock();
        } else if (take("today")) {
            take_clock();
        } else if (const int today = parts_.tm_wday; take("%a")) {
            parts_.tm_mday += (parts_.tm_wday - today + 7) % 7;
            take_clock();
            if (local() <= now_) parts_.tm_mday += 7;
        } else if (!take_clock()) {
            return std::nullopt;
        } else if (local() <= now_) {
            ++parts_.tm_mday;
        }
        return rest_.empty() ? std::optional{local()} : std::nullopt;
    }

private:
    bool take(const char* format) {
        std::tm parts = parts_;
        const char* end = ::strptime(rest_.c_str(), format, &parts);
        if (end == nullptr) return false;
        parts_ = parts;
        rest_.erase(0, static_cast<std::size_t>(end - rest_.c_str()));
        return true;
    }

    bool take_clock() {
        return take(" %I:%M %p") || take(" %I %p") || take(" %H:%M:%S") || take(" %H:%M");
    }

    std::optional<WallTime> on_date() {
        const auto date =
            std::chrono::year{parts_.tm_year + 1900} / (parts_.tm_mon + 1) / parts_.tm_mday;
        // A year of two digits is refused, because it could also be a day.
        if (!date.ok() || date.year() < std::chrono::year{1970}) return std::nullopt;
        take("T");
        std::chrono::milliseconds fraction{};
        if (take_clock() && take(".")) {
            const std::size_t digits =
                std::min(rest_.find_first_not_of("0123456789"), rest_.size());
            const std::string padded = rest_.substr(0, digits) + "000";
            fraction = std::chrono::milliseconds{parse_integer(padded.substr(0, 3)).value_or(0)};
            rest_.erase(0, digits);
        }
        if (rest_.empty()) return local() + fraction;
        parts_.tm_gmtoff = 0;
        if (!(take(" UTC") || take(" %z")) || !rest_.empty()) return std::nullopt;
        const std::time_t offset = parts_.tm_gmtoff;
        return at(::timegm(&parts_) - offset) + fraction;
    }

    // This uses the calendar, so that a day with a daylight saving change has 23 or 25 hours.
    [[nodiscard]] WallTime local() const {
        std::tm parts = parts_;
        parts.tm_isdst = -1;
        return at(std::mktime(&parts));
    }
    static WallTime at(std::time_t seconds) { return WallTime{std::chrono::seconds{seconds}}; }

    std::string rest_;
    WallTime now_;
    std::tm parts_{};
};

}  // namespace

WallTime parse_begin(std::string_view text, WallTime now) {
    const auto after = [&](std::string_view delay) {
        return now + std::chrono::ceil<std::chrono::milliseconds>(parse_duration(delay));
    };
    text = trim(text);
    const std::string lower = lower_case(text);
    if (lower == "now") return now;
    if (lower.starts_with('+') || lower.starts_with("now+")) {
        return after(text.substr(text.find('+') + 1));
    }
    if (const auto time = Reader{lower.starts_with("to") ? lower : text, now}.read()) return *time;
    try {
        return after(text);
    } catch (const Error&) {
        throw Error{ErrorKind::usage, fmt::format("{} is not a time", in_quotes(text)),
                    "write it like 10m, 18:00, 'tomorrow 08:00', 'sat 6am' or 2026-01-31T14:00"};
    }
}

WallTime parse_since(std::string_view text, WallTime now) {
    if (text.find('-') == std::string_view::npos)
        return now - std::chrono::floor<WallTime::duration>(parse_duration(text));
    return parse_begin(text, now);
}

}  // namespace rmgr
