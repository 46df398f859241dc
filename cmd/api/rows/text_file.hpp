// Reads a list or a table in any form that an editor or a spreadsheet saves.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace rmgr {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::size_t most_row_bytes = 512 * mib;

class TextFile {
public:
    // The path `-` means standard input.
    static TextFile read(const std::string& path, const std::string& directory);
    // Throws unless `bytes` are text.
    TextFile(std::string name, std::string bytes);

    // The text has no byte order mark and no NUL, and every line ends with `\n`.
    [[nodiscard]] std::string_view text() const { return text_; }
    [[nodiscard]] std::optional<std::int64_t> first_line_not_utf8() const;

    [[nodiscard]] Error error(std::string_view problem, const std::string& remedy) const;
    [[nodiscard]] Error error(std::int64_t line, std::string_view problem,
                              const std::string& remedy) const;

private:
    void convert_from_utf16();
    void unify_line_ends();
    [[nodiscard]] std::int64_t line_at(std::size_t offset) const;

    std::string name_;
    std::string text_;
};

// On failure it returns nothing, and sets errno.
std::optional<std::string> read_at_most(int fd, std::size_t most);

bool starts_as_utf16(std::string_view bytes);
// Removes the first line from `text`, and returns it with its `\n`.
std::string_view take_line(std::string_view& text);

}  // namespace rmgr
