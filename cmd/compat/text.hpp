// Lists, columns and times, in the forms that the other systems have in common.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/units.hpp"

namespace rmgr::compat {

using Words = std::vector<std::string>;

std::int64_t seconds_of(WallTime time);
std::int64_t seconds_of(Duration duration);
// `02:03:04`, without any whole days.
std::string clock_text(std::int64_t seconds);
constexpr std::int64_t seconds_in_a_day = 86'400;
std::string upper_case(std::string_view text);
// Cut and padded to `width` characters.
std::string fitted(std::string_view text, std::size_t width, bool to_the_right = false);
// Without the empty ones.
Words list_items(std::string_view text, char separator = ',');
// An empty list allows all.
bool allows(const Words& wanted, std::string_view value);
// With the wildcards of a shell.
bool fits(const std::string& pattern, const std::string& text);

}  // namespace rmgr::compat
