#include "cmd/cli/top/lines.hpp"

#include <algorithm>

#include "cmd/cli/output/table.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli::top {
namespace {

constexpr std::size_t value_column = 13;  // the column in which a PropertyList's values start

struct Piece {
    std::size_t size = 0;     // in bytes
    std::string_view colour;  // in force at its end
};

// Returns as much of the line as fits, and at least one character.
Piece first_piece(std::string_view line, std::size_t width, Break where, std::string_view colour) {
    Piece piece{0, colour};
    Piece to_space;
    std::size_t used = 0;
    for (std::string_view rest = line; !rest.empty();) {
        const std::string_view glyph = take_glyph(rest);
        if (is_paint(glyph)) {
            piece.colour = glyph;
        } else {
            const std::size_t before = std::exchange(used, used + display_width(glyph));
            if (glyph == " " && used > width / 2) to_space = {piece.size + 1, piece.colour};
            if (used > width && before > 0)
                return where == Break::at_spaces && to_space.size > 0 ? to_space : piece;
        }
        piece.size += glyph.size();
    }
    return piece;
}

std::size_t hanging_indent(std::string_view line, std::size_t width) {
    // A property's line has a space just before the column of values.
    const std::size_t label = first_piece(line, value_column - 1, Break::anywhere, {}).size;
    const bool is_property = line.substr(label).starts_with(' ');
    return is_property && width > 3 * value_column ? value_column : 0;
}

}  // namespace

std::string_view take_glyph(std::string_view& text) {
    const std::size_t size = is_paint(text) ? text.find('m') + 1 : utf8_length(text);
    const std::string_view glyph = text.substr(0, std::max<std::size_t>(size, 1));
    text.remove_prefix(glyph.size());
    return glyph;
}

Lines lines_of(std::string_view text) {
    if (text.ends_with('\n')) text.remove_suffix(1);
    if (text.empty()) return {};
    const std::vector<std::string_view> lines = split(text, '\n');
    return {lines.begin(), lines.end()};
}

Lines wrapped(std::string_view text, std::size_t width, Break where) {
    Lines lines;
    for (const std::string& whole : lines_of(text)) {
        std::string_view line = whole;
        std::string_view colour;
        std::size_t indent = 0;
        do {
            const Piece piece = first_piece(line, width - indent, where, colour);
            lines.emplace_back(indent, ' ').append(colour).append(line.substr(0, piece.size));
            line.remove_prefix(piece.size);
            colour = piece.colour;
            if (where == Break::at_spaces) indent = hanging_indent(whole, width);
        } while (!line.empty());
    }
    return lines;
}

}  // namespace rmgr::cli::top
