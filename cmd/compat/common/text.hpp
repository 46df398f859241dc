// Text functions for the lists, columns and times that all dialects use.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/units.hpp"

namespace rmgr::compat {

using Words = std::vector<std::string>;

std::int64_t seconds_of(WallTime time);
std::int64_t seconds_of(Duration duration);
// Returns text such as `02:03:04`, and leaves out whole days.
std::string clock_text(std::int64_t seconds);
constexpr std::int64_t seconds_in_a_day = 86'400;
std::string upper_case(std::string_view text);
// Cuts or pads the text to `width` characters.
std::string padded(std::string_view text, std::size_t width, bool to_the_right = false);
// Splits the text, and drops empty items.
Words list_items(std::string_view text, char separator = ',');
// An empty list allows every value.
bool allows(const Words& wanted, std::string_view value);
// The pattern has a shell's wildcards.
bool matches_pattern(const std::string& pattern, const std::string& text);

}  // namespace rmgr::compat
