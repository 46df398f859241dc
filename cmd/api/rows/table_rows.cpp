// Reads the file of --table. Ambiguous input is refused with an error that names the line.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "cmd/api/rows/csv_records.hpp"
#include "cmd/api/rows/rows.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/parameters.hpp"

namespace rmgr {
namespace {

constexpr std::array separators{',', ';', '\t'};
constexpr const char* title_hint = "if that is a title, remove it, so that the header comes first";

std::string_view plural_of(char separator) {
    if (separator == ',') return "commas";
    return separator == ';' ? "semicolons" : "tabs";
}

// Spreadsheets keep the no-break spaces of text that was pasted in.
std::string tidy_name(std::string name) {
    constexpr std::string_view no_break_space = "\xc2\xa0";
    for (std::size_t at = 0; (at = name.find(no_break_space, at)) != std::string::npos;) {
        name.replace(at, no_break_space.size(), " ");
    }
    std::ranges::replace(name, '\n', ' ');
    return std::string{trim(name)};
}

class TableReader {
public:
    TableReader(const TextFile& file, char separator, std::int64_t skipped_lines = 0)
        : file_(&file), records_(file, separator, skipped_lines) {}

    TaskRows read() && {
        if (!records_.next())
            throw file_->error("is empty", "write a header, and one row for each task");
        read_header();
        while (records_.next()) read_row();
        if (rows_.count == 0) {
            throw file_->error("has a header but no rows", "its first line names the columns");
        }
        return std::move(rows_);
    }

private:
    [[nodiscard]] Error error(std::string_view problem, const std::string& remedy) const {
        return file_->error(records_.line(), problem, remedy);
    }

    void read_header() {
        header_line_ = records_.line();
        for (const std::string& field : records_.fields()) header_.push_back(tidy_name(field));
        while (!header_.empty() && header_.back().empty()) header_.pop_back();
        if (header_.size() > most_parameters) {
            throw error(fmt::format("there are {} columns", header_.size()),
                        fmt::format("the limit is {}", most_parameters));
        }
        for (const std::string& name : header_) {
            if (name.empty()) continue;
            const auto same = [&](const std::string& other) { return same_name(name, other); };
            if (std::ranges::any_of(rows_.column_names, same)) {
                throw error(fmt::format("two columns are named {}", in_quotes(name)),
                            "rename one; the first line must be a header");
            }
            if (name.size() > longest_name || name.find_first_of("{}") != std::string::npos) {
                throw error(fmt::format("{} cannot name a column", in_quotes(name)),
                            fmt::format("use at most {} characters, and no braces", longest_name));
            }
            rows_.column_names.push_back(name);
        }
    }

    [[nodiscard]] Error ragged() const {
        const std::string problem =
            fmt::format("this row has {}, but the header on line {} has {}",
                        counted(std::ssize(records_.fields()), "value"), header_line_,
                        counted(std::ssize(rows_.column_names), "name"));
        if (rows_.column_names.size() == 1 && rows_.count <= 1) return error(problem, title_hint);
        return error(problem, records_.fields().size() < header_.size()
                                  ? "fill in the row, or remove it"
                                  : "name each column, and quote a value that holds the separator");
    }

    void warn_of_empty(const std::string& column) {
        if (rows_.warnings.contains(column)) return;
        rows_.warnings[column] =
            error(fmt::format("{{{}}} is empty", printable(column)),
                  "remove the row if it is not a task, such as a row of totals")
                .line();
    }

    void read_row() {
        const std::vector<std::string>& fields = records_.fields();
        if (fields.size() < header_.size()) throw ragged();
        if (header_.size() > 1 && std::equal(header_.begin(), header_.end(), fields.begin())) {
            throw error("the header appears again", "remove this line");
        }
        const std::size_t start = rows_.values.size();
        for (std::size_t column = 0; column < fields.size(); ++column) {
            // R and pandas number the rows in a first column without a name.
            if (column < header_.size() && !header_[column].empty()) {
                if (fields[column].empty()) warn_of_empty(header_[column]);
                rows_.add_value(fields[column], *file_, records_.line());
            } else if (column > 0 && !trim(fields[column]).empty()) {
                throw ragged();
            }
        }
        if (rows_.values.size() - start > most_command_bytes) {
            throw error("this row is too long",
                        fmt::format("the limit is {} bytes", most_command_bytes));
        }
        ++rows_.count;
    }

    const TextFile* file_;
    CsvRecords records_;
    std::vector<std::string> header_;
    std::int64_t header_line_ = 0;
    TaskRows rows_;
};

struct Shape {
    std::int64_t line = 0;
    std::size_t width = 0;
};

// Returns the shapes of the first few records, as far as they can be read with this separator.
std::vector<Shape> first_shapes(const TextFile& file, char separator) {
    constexpr std::size_t sampled = 6;
    std::vector<Shape> shapes;
    try {
        for (CsvRecords records{file, separator, 0}; shapes.size() < sampled && records.next();) {
            shapes.push_back({records.line(), records.fields().size()});
        }
    } catch (const Error&) {
        return shapes;  // The full read reports the error, if this separator is chosen.
    }
    return shapes;
}

// A table of one column needs no separator, so a row that has one suggests a mistake.
TaskRows read_one_column(const TextFile& file) {
    for (const char separator : separators) {
        const std::vector<Shape> shapes = first_shapes(file, separator);
        const auto wide = std::ranges::find_if(shapes, [](Shape shape) { return shape.width > 1; });
        if (wide == shapes.end()) continue;
        throw file.error(shapes.front().line,
                         fmt::format("there is one column, but line {} has {}, with {} between",
                                     wide->line, wide->width, plural_of(separator)),
                         fmt::format("{}; if not, quote the value", title_hint));
    }
    return TableReader{file, ','}.read();
}

TaskRows read_guessing_separator(const TextFile& file) {
    std::vector<char> splitting;  // These separators split the header.
    std::vector<char> fitting;    // These also give each row as many values as the header has.
    std::int64_t header_line = 0;
    for (const char separator : separators) {
        const std::vector<Shape> shapes = first_shapes(file, separator);
        if (shapes.empty() || shapes.front().line < header_line) continue;
        // Blank rows such as `;;` look like a header when read with another separator.
        if (std::exchange(header_line, shapes.front().line) < header_line) {
            splitting.clear();
            fitting.clear();
        }
        if (shapes.front().width == 1) continue;
        splitting.push_back(separator);
        const auto fits = [&](Shape shape) { return shape.width == shapes.front().width; };
        if (shapes.size() > 1 && std::ranges::all_of(shapes, fits)) fitting.push_back(separator);
    }
    if (splitting.empty()) return read_one_column(file);
    if (fitting.size() == 1) return TableReader{file, fitting.front()}.read();
    if (splitting.size() == 1) return TableReader{file, splitting.front()}.read();
    throw file.error(header_line,
                     fmt::format("either {} or {} could separate the columns",
                                 plural_of(splitting[0]), plural_of(splitting[1])),
                     fmt::format("say which in a first line such as sep={}", splitting[0]));
}

// Reads Excel's `sep=;` line, which Excel pads with separators when it saves the file again.
std::optional<char> declared_separator(std::string_view text) {
    std::string_view line = take_line(text);
    if (line.starts_with('"')) line.remove_prefix(1);
    if (lower_case(line.substr(0, 4)) != "sep=" || line.size() < 6) return std::nullopt;
    return line.substr(4).starts_with("\\t") ? '\t' : line[4];
}

}  // namespace

TaskRows read_table(const TextFile& file) {
    if (const auto line = file.first_line_not_utf8()) {
        throw file.error(
            *line, "the text is not UTF-8",
            "save it as CSV UTF-8, or convert it with 'iconv -f WINDOWS-1252 -t UTF-8'");
    }
    const auto separator = declared_separator(file.text());
    return separator ? TableReader{file, *separator, 1}.read() : read_guessing_separator(file);
}

}  // namespace rmgr
