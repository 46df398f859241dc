#include "cmd/cli/output/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <numeric>

#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::string_view gap = "  ";
constexpr std::string_view ellipsis = "...";
constexpr std::size_t label_width = 12;

std::size_t character_width(std::string_view character) {
    if (character.size() == 1) return 1;
    // Output is UTF-8 in every locale. Loading a locale is slow, so ASCII is handled without one.
    static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous = ::uselocale(utf8);
    wchar_t wide = 0;
    std::mbstate_t state{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it is given a state of its own
    std::mbrtowc(&wide, character.data(), character.size(), &state);
    const int width = ::wcwidth(wide);
    ::uselocale(previous);
    return width < 0 ? 1 : static_cast<std::size_t>(width);
}

std::string_view take_character(std::string_view& text) {
    const std::string_view character = text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
    text.remove_prefix(character.size());
    return character;
}

std::string cut(std::string_view text, std::size_t width) {
    std::string kept;
    for (std::size_t used = ellipsis.size(); !text.empty();) {
        const std::string_view character = take_character(text);
        used += character_width(character);
        if (used > width) break;
        kept += character;
    }
    return kept += ellipsis;
}

}  // namespace

std::size_t display_width(std::string_view text) {
    unsigned char bits = 0;
    for (const char byte : text) bits |= static_cast<unsigned char>(byte);
    if (bits < 0x80) return text.size();
    std::size_t width = 0;
    while (!text.empty()) width += character_width(take_character(text));
    return width;
}

std::vector<std::string> wrap_words(std::string_view text, std::size_t width) {
    std::vector<std::string> lines(1);
    std::string flat{text};
    std::ranges::replace(flat, '\n', ' ');
    for (const std::string_view word : split(flat, ' ')) {
        if (word.empty()) continue;
        if (!lines.back().empty() && display_width(lines.back()) + 1 + display_width(word) > width)
            lines.emplace_back();
        lines.back().append(lines.back().empty() ? "" : " ").append(word);
    }
    return lines;
}

Table::Table(std::vector<Column> columns, Screen screen)
    : columns_(std::move(columns)), screen_(screen) {}

void Table::add(std::vector<Cell> row) {
    if (!std::exchange(headed_, true)) {
        auto& headings = rows_.emplace_back();
        for (Column& column : columns_) {
            headings.push_back({std::string{column.heading}, Colour::bold});
            column.width = std::max(column.width, column.heading.size());
        }
    }
    for (std::size_t index = 0; index < row.size(); ++index) {
        Column& column = columns_.at(index);
        column.width = std::max(column.width, display_width(row[index].text));
    }
    rows_.push_back(std::move(row));
}

// Narrows the widest column of prose until the table fits. If that is not enough, a column of
// notes shrinks further, because its text can go below the row.
std::vector<std::size_t> Table::fitted_widths() const {
    std::vector<std::size_t> widths;
    widths.reserve(columns_.size());
    for (const Column& column : columns_) widths.push_back(column.width);
    if (!screen_.width) return widths;

    std::size_t total = std::reduce(widths.begin(), widths.end(), gap.size() * (widths.size() - 1));
    for (; total > *screen_.width; --total) {
        std::size_t* widest = nullptr;
        for (std::size_t index = 0; index < widths.size(); ++index) {
            const Column& column = columns_[index];
            const bool shrinks =
                column.kind == Column::Kind::prose || column.kind == Column::Kind::remark;
            if (!shrinks || widths[index] <= column.narrowest) continue;
            if (widest == nullptr || widths[index] > *widest) widest = &widths[index];
        }
        if (widest == nullptr && columns_.back().kind == Column::Kind::remark &&
            widths.back() > columns_.back().heading.size())
            widest = &widths.back();
        if (widest == nullptr) break;
        --*widest;
    }
    return widths;
}

std::string Table::render() {
    const std::vector<std::size_t> widths = fitted_widths();
    std::string text;
    for (std::vector<Cell>& row : rows_) {
        Cell below;
        if (columns_.back().kind == Column::Kind::remark &&
            display_width(row.back().text) > widths.back())
            below = std::exchange(row.back(), {});
        append_row(text, row, widths);
        if (below.text.empty()) continue;
        const std::size_t indent = widths.front() + 2 * gap.size();
        const std::size_t room = std::max(screen_.width.value_or(0), indent) - indent;
        for (const std::string& line : wrap_words(below.text, room))
            text.append(indent, ' ') += screen_.paint(line, below.colour) + '\n';
    }
    rows_.clear();
    return text;
}

void Table::append_row(std::string& text, std::vector<Cell>& row,
                       const std::vector<std::size_t>& widths) const {
    std::size_t owed = 0;  // Spaces are written only if text follows them.
    for (std::size_t index = 0; index < row.size(); ++index) {
        Cell& cell = row[index];
        std::size_t width = display_width(cell.text);
        if (width > widths[index]) {
            cell.text = cut(cell.text, widths[index]);
            width = display_width(cell.text);
        }
        const std::size_t padding = widths[index] - width;
        const bool right = columns_[index].kind == Column::Kind::number;
        if (right) owed += padding;
        if (!cell.text.empty()) text.append(std::exchange(owed, 0), ' ');
        if (screen_.colour) cell.text = screen_.paint(cell.text, cell.colour);
        text += cell.text;
        owed += gap.size() + (right ? 0 : padding);
    }
    text += '\n';
}

void PropertyList::add(std::string_view label, std::string_view value, Colour colour) {
    text_ += fmt::format("{}{:{}} {}\n", screen_.paint(label, Colour::bold), "",
                         label_width - std::min(label.size(), label_width),
                         screen_.paint(value, colour));
}

}  // namespace rmgr::cli
