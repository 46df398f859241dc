#include "cmd/compat/slurm/values.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/options/time_values.hpp"
#include "cmd/cli/output/print.hpp"
#include "core/base/text.hpp"
#include "core/job/job.hpp"
#include "exec/system/system.hpp"

namespace rmgr::compat::slurm {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view digits = "0123456789";
constexpr std::size_t most_hosts = 100'000;
constexpr std::int64_t widest_number = 10;

// At most nine digits are allowed, so that no sum of such numbers overflows.
std::optional<std::int64_t> small_number(std::string_view text) {
    return text.size() <= 9 && text.find_first_not_of(digits) == std::string_view::npos
               ? parse_integer(text)
               : std::nullopt;
}

std::optional<Duration> parse_offset(std::string_view text) {
    constexpr auto units =
        std::to_array<std::pair<std::string_view, std::int64_t>>({{"seconds", 1},
                                                                  {"minutes", 60},
                                                                  {"hours", 3600},
                                                                  {"days", seconds_in_a_day},
                                                                  {"weeks", 604'800}});
    const std::size_t end = std::min(text.find_first_not_of(digits), text.size());
    const auto count = small_number(text.substr(0, end));
    const auto* const unit = std::ranges::find_if(
        units, [&](const auto& one) { return one.first.starts_with(trim(text.substr(end))); });
    if (!count || unit == units.end() || *count * unit->second > seconds_of(longest_duration))
        return std::nullopt;
    return std::chrono::seconds{*count * unit->second};
}

void expand_into(Words& hosts, const std::string& start, std::string_view rest) {
    const std::size_t open = rest.find('[');
    const std::size_t close = rest.find(']');
    if (hosts.size() == most_hosts || start.size() > longest_name || (close < open) ||
        (open != close && close == std::string_view::npos))
        throw Error{ErrorKind::usage, "the list of hosts is malformed or too long",
                    "write it like n[01-03],gpu7"};
    if (open == std::string_view::npos) {
        hosts.push_back(start + std::string{rest});
        return;
    }
    for (const std::string_view range : split(rest.substr(open + 1, close - open - 1), ',')) {
        const std::string_view from = range.substr(0, range.find('-'));
        const auto first = small_number(from);
        const auto last = small_number(range.substr(range.find('-') + 1));
        if (!first || last < first)
            throw Error{ErrorKind::usage, in_quotes(range) + " is not a range of hosts",
                        "write it like n[01-03]"};
        for (std::int64_t number = *first; number <= *last; ++number)
            expand_into(hosts,
                        fmt::format("{}{}{:0{}}", start, rest.substr(0, open), number, from.size()),
                        rest.substr(close + 1));
    }
}

}  // namespace

std::optional<Duration> parse_time_limit(std::string_view text) {
    if (std::ranges::count(name_list("-1", "unlimited", "infinite"), lower_case(text)) > 0)
        return std::nullopt;
    const auto wrong = [&] {
        return Error{ErrorKind::usage, in_quotes(text) + " is not a time limit",
                     "write minutes, M:S, H:M:S, D-H, D-H:M or D-H:M:S"};
    };
    const std::size_t dash = text.find('-');
    const bool has_days = dash != std::string_view::npos;
    const auto days = has_days ? small_number(text.substr(0, dash)) : 0;
    const std::vector<std::string_view> fields = split(text.substr(dash + 1), ':');
    if (!days || fields.empty() || fields.size() > 3) throw wrong();
    std::int64_t seconds = *days * seconds_in_a_day;
    std::int64_t unit = has_days || fields.size() == 3 ? 3600 : 60;
    for (const std::string_view field : fields) {
        if (!small_number(field)) throw wrong();
        seconds += small_number(field).value() * std::exchange(unit, unit / 60);
    }
    if (seconds > seconds_of(longest_duration)) throw wrong();
    if (seconds == 0) return std::nullopt;
    return std::chrono::ceil<std::chrono::minutes>(std::chrono::seconds{seconds});
}

Bytes parse_memory(std::string_view text) {
    const std::size_t end = std::min(text.find_first_not_of(digits), text.size());
    const std::string unit = end == text.size() ? "m" : lower_case(text.substr(end));
    const std::size_t power = std::string_view{"kmgt"}.find(unit.front());
    const auto count = parse_integer(text.substr(0, end));
    if (!count || power == std::string_view::npos || (unit.size() > 1 && unit.substr(1) != "b") ||
        *count > largest_size >> (10 * (power + 1)))
        throw Error{ErrorKind::usage, in_quotes(text) + " is not an amount of memory",
                    "write a whole number of megabytes, or add K, M, G or T"};
    return ((*count << (10 * (power + 1))) + mib - 1) / mib * mib;
}

WallTime parse_timestamp(std::string_view text, Day day) {
    constexpr auto hours =
        std::to_array<std::pair<std::string_view, std::string_view>>({{"midnight", "00:00"},
                                                                      {"elevenses", "11:00"},
                                                                      {"noon", "12:00"},
                                                                      {"fika", "15:00"},
                                                                      {"teatime", "16:00"}});
    const WallTime now = wall_time();
    std::string word = lower_case(text);
    if (word.starts_with("now+") || word.starts_with("now-")) {
        const auto offset = parse_offset(word.substr(4));
        if (!offset)
            throw Error{ErrorKind::usage, in_quotes(text) + " is not a time",
                        "write it like now+90minutes"};
        return std::chrono::floor<WallTime::duration>(word[3] == '+' ? now + *offset
                                                                     : now - *offset);
    }
    if (word == "today" || word == "tomorrow")
        return parse_begin(local_time(word == "today" ? now : now + 24h, "%FT00:00"), now);
    for (const auto& [name, hour] : hours) word = word == name ? hour : word;
    if (day == Day::today && word.find(':') <= 2)
        return parse_begin(local_time(now, "%FT") + word, now);
    return parse_begin(word.find(':') <= 2 ? word : text, now);
}

Words expand_hosts(std::string_view list) {
    Words hosts;
    while (!list.empty()) {
        std::size_t end = 0;
        for (bool inside = false;
             end < list.size() && (inside || (list[end] != ',' && list[end] != ' ')); ++end)
            inside = list[end] == '[' || (inside && list[end] != ']');
        if (end > 0) expand_into(hosts, "", list.substr(0, end));
        list.remove_prefix(std::min(end + 1, list.size()));
    }
    return hosts;
}

std::string variable_for(std::string_view option, std::string_view prefix) {
    std::string name = std::string{prefix} + upper_case(option);
    std::ranges::replace(name, '-', '_');
    return name;
}

std::string counts_text(std::span<const std::int64_t> counts) {
    Words parts;
    for (auto first = counts.begin(); first != counts.end();) {
        const auto end =
            std::find_if(first, counts.end(), [&](std::int64_t count) { return count != *first; });
        parts.push_back(end - first == 1 ? std::to_string(*first)
                                         : fmt::format("{}(x{})", *first, end - first));
        first = end;
    }
    return join(parts, ",");
}

std::vector<std::int64_t> tasks_by_node(std::int64_t tasks, std::int64_t nodes) {
    std::vector<std::int64_t> counts(static_cast<std::size_t>(nodes), tasks / nodes);
    std::for_each_n(counts.begin(), tasks % nodes, [](std::int64_t& count) { ++count; });
    return counts;
}

std::string expand_pattern(std::string_view pattern, const PatternField& field,
                           const std::function<std::string(std::string_view)>& plain) {
    std::string text{pattern};
    if (std::erase(text, '\\') > 0) return plain(text);
    std::string result;
    for (std::size_t mark = pattern.find('%'); mark != std::string_view::npos;
         mark = pattern.find('%')) {
        const std::size_t letter = pattern.find_first_not_of(digits, mark + 1);
        if (letter == std::string_view::npos) break;
        const auto width = std::min(
            small_number(pattern.substr(mark + 1, letter - mark - 1)).value_or(0), widest_number);
        const auto value =
            pattern[letter] == '%' ? "%" : field(pattern[letter], static_cast<std::size_t>(width));
        result +=
            value ? plain(pattern.substr(0, mark)) + *value : plain(pattern.substr(0, letter + 1));
        pattern.remove_prefix(letter + 1);
    }
    return result + plain(pattern);
}

std::string brief_time(Duration duration) {
    const std::int64_t seconds = seconds_of(duration);
    if (seconds >= seconds_in_a_day) return full_time(duration);
    if (seconds >= 3600)
        return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
}

std::string full_time(Duration duration) {
    const std::int64_t seconds = seconds_of(duration);
    const std::int64_t days = seconds / seconds_in_a_day;
    return (days > 0 ? fmt::format("{}-", days) : "") + clock_text(seconds);
}

std::string timestamp_text(std::optional<WallTime> time, std::string_view otherwise) {
    return time ? local_time(*time, "%FT%T") : std::string{otherwise};
}

std::string memory_text(std::optional<Bytes> size) {
    if (!size) return "0";
    return *size % gib == 0 ? fmt::format("{}G", *size / gib) : fmt::format("{}M", *size / mib);
}

}  // namespace rmgr::compat::slurm
