// Splits and wraps printable text, which Screen::paint may have coloured.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rmgr::cli::top {

using Lines = std::vector<std::string>;

// Removes the first character from `text`, or the whole of a colour's escape sequence.
std::string_view take_glyph(std::string_view& text);
inline bool is_paint(std::string_view glyph) {
    return glyph.starts_with('\x1b');
}

Lines lines_of(std::string_view text);

enum class Break : std::uint8_t { anywhere, at_spaces };
// A property's line that is broken at spaces continues in the column of the values.
Lines wrapped(std::string_view text, std::size_t width, Break where);

}  // namespace rmgr::cli::top
