#include "cmd/compat/common/text.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>

#include "core/base/text.hpp"

namespace rmgr::compat {

std::int64_t seconds_of(WallTime time) {
    return std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
}

std::int64_t seconds_of(Duration duration) {
    return std::chrono::floor<std::chrono::seconds>(duration).count();
}

std::string clock_text(std::int64_t seconds) {
    return fmt::format("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
}

std::string upper_case(std::string_view text) {
    std::string upper{text};
    for (char& byte : upper)
        byte = static_cast<char>(std::toupper(static_cast<unsigned char>(byte)));
    return upper;
}

std::string padded(std::string_view text, std::size_t width, bool to_the_right) {
    std::size_t end = 0;
    std::size_t count = 0;
    for (; end < text.size() && count < width; ++count)
        end += std::max<std::size_t>(utf8_length(text.substr(end)), 1);
    std::string result{text.substr(0, end)};
    return result.insert(to_the_right ? 0 : result.size(), width - count, ' ');
}

Words list_items(std::string_view text, char separator) {
    Words items;
    for (const std::string_view item : split(text, separator)) {
        if (!trim(item).empty()) items.emplace_back(trim(item));
    }
    return items;
}

bool matches_pattern(const std::string& pattern, const std::string& text) {
    return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

bool allows(const Words& wanted, std::string_view value) {
    return wanted.empty() || std::ranges::count(wanted, value) > 0;
}

}  // namespace rmgr::compat
