#include "cmd/compat/slurm/format.hpp"

namespace rmgr::compat::slurm {
namespace {

constexpr std::int64_t widest_column = 4096;
constexpr std::size_t usual_width = 20;

// Removes a width such as `.18` from the front of `text`.
void take_width(std::string_view& text, Column& column) {
    column.to_the_right = text.starts_with('.');
    if (text.starts_with('.') || text.starts_with('#')) text.remove_prefix(1);
    const std::size_t end = std::min(text.find_first_not_of("0123456789"), text.size());
    column.width = static_cast<std::size_t>(
        std::min(parse_integer(text.substr(0, end)).value_or(0), widest_column));
    text.remove_prefix(end);
}

}  // namespace

std::vector<Column> columns_by_letter(std::string_view format) {
    std::vector<Column> columns;
    while (!format.empty()) {
        Column& column =
            columns.emplace_back(Column{std::string{format.substr(0, format.find('%'))}});
        format.remove_prefix(std::min(column.before.size() + 1, format.size()));
        take_width(format, column);
        if (format.empty()) break;
        if (format.starts_with('%')) {
            column.before += '%';
        } else {
            column.letter = format.front();
        }
        format.remove_prefix(1);
    }
    return columns;
}

std::vector<Column> columns_by_name(std::string_view format) {
    std::vector<Column> columns;
    for (const std::string_view item : split(format, ',')) {
        const std::size_t colon = item.find(':');
        Column& column = columns.emplace_back(
            Column{.name = lower_case(item.substr(0, colon)), .width = usual_width});
        if (colon == std::string_view::npos) continue;
        std::string_view rest = item.substr(colon + 1);
        take_width(rest, column);
        columns.push_back({std::string{rest}});
    }
    return columns;
}

void reject_column(const Column& column) {
    throw Error{ErrorKind::usage,
                "Invalid format specification: " +
                    in_quotes(column.letter != 0 ? std::string{'%', column.letter} : column.name),
                "docs/reference/slurm.md lists the fields"};
}

}  // namespace rmgr::compat::slurm
