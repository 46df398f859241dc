// The -o and -O formats of squeue and sinfo.
#pragma once

#include <algorithm>

#include "cmd/compat/common/entries.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::slurm {

template <class Row>
struct Field {
    char letter = 0;
    std::string_view name;
    std::string_view title;
    std::string (*text)(const Row&) = nullptr;
};

struct Column {
    std::string before;
    char letter = 0;   // With neither a letter nor a name, only `before` is printed.
    std::string name;  // It is in lower case.
    std::size_t width = 0;
    bool to_the_right = false;

    [[nodiscard]] std::string cell(std::string_view text) const {
        return before + (width == 0 ? std::string{text} : padded(text, width, to_the_right));
    }
};
// These parse formats such as `%.18i %j` and `JobID:10,Name`.
std::vector<Column> columns_by_letter(std::string_view format);
std::vector<Column> columns_by_name(std::string_view format);
[[noreturn]] void reject_column(const Column& column);

template <class Row>
class Format {
public:
    Format(std::vector<Column> columns, std::span<const Field<Row>> fields)
        : columns_(std::move(columns)) {
        for (const Column& column : columns_) {
            const auto found = std::ranges::find_if(fields, [&](const Field<Row>& field) {
                return column.letter != 0 ? field.letter == column.letter
                                          : field.name == column.name;
            });
            if (found == fields.end() && (column.letter != 0 || !column.name.empty()))
                reject_column(column);
            fields_.push_back(found == fields.end() ? nullptr : &*found);
        }
    }

    [[nodiscard]] std::string heading() const {
        return line_of([](const Field<Row>& field) { return std::string{field.title}; });
    }
    [[nodiscard]] std::string line(const Row& row) const {
        return line_of([&](const Field<Row>& field) { return printable(field.text(row)); });
    }
    // Rows with the same key differ at most in the fields of these letters.
    [[nodiscard]] std::string key(const Row& row, std::string_view letters) const {
        return line_of([&](const Field<Row>& field) {
            return letters.find(field.letter) == std::string_view::npos ? field.text(row) : "";
        });
    }

private:
    [[nodiscard]] std::string line_of(const auto& text) const {
        std::string line;
        for (std::size_t index = 0; index < columns_.size(); ++index)
            line += columns_[index].cell(fields_[index] != nullptr ? text(*fields_[index]) : "");
        return line + '\n';
    }

    std::vector<Column> columns_;
    std::vector<const Field<Row>*> fields_;
};

}  // namespace rmgr::compat::slurm
