// Lays out text in columns, for people to read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/cli/output/print.hpp"

namespace rmgr::cli {

// Returns how many terminal cells printable text takes.
std::size_t display_width(std::string_view text);

// Breaks text at spaces into lines of at most `width` cells. A longer word stays whole.
std::vector<std::string> wrap_words(std::string_view text, std::size_t width);

struct Column {
    enum class Kind : std::uint8_t {
        word,
        number,  // aligned to the right
        prose,   // cut to fit a terminal
        remark,  // the last column; text that does not fit goes below its row
    };
    std::string_view heading;
    Kind kind = Kind::word;
    std::size_t width = 0;      // grows with the content
    std::size_t narrowest = 8;  // the least width to which prose is cut
};

struct Cell {
    std::string text;  // printable
    Colour colour = Colour::plain;
};

// Rows may be rendered in batches, so that a listing of any length takes little memory.
class Table {
public:
    Table(std::vector<Column> columns, Screen screen);

    void add(std::vector<Cell> row);
    // Returns the rows added since the last call. The first call includes the headings.
    std::string render();
    [[nodiscard]] bool empty() const { return !headed_; }

private:
    [[nodiscard]] std::vector<std::size_t> fitted_widths() const;
    void append_row(std::string& text, std::vector<Cell>& row,
                    const std::vector<std::size_t>& widths) const;

    std::vector<Column> columns_;
    Screen screen_;
    std::vector<std::vector<Cell>> rows_;
    bool headed_ = false;
};

// Lists labelled values, one on each line. Nothing is cut, so that a value can be copied.
class PropertyList {
public:
    explicit PropertyList(Screen screen) : screen_(screen) {}

    // An empty label continues the one above.
    void add(std::string_view label, std::string_view value, Colour colour = Colour::plain);
    [[nodiscard]] const std::string& text() const { return text_; }

private:
    Screen screen_;
    std::string text_;
};

}  // namespace rmgr::cli
