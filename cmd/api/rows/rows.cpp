#include "cmd/api/rows/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/placeholders/parameters.hpp"

namespace rmgr {
namespace {

// Linux allows 128 KiB in one argument or variable, and a variable's name counts too.
constexpr std::size_t longest_value = 127 * kib;

}  // namespace

void TaskRows::add_value(std::string_view value, const TextFile& file, std::int64_t line) {
    if (value.size() > longest_value) {
        throw file.error(line, fmt::format("a value is {} bytes long", value.size()),
                         fmt::format("the limit is {}; pass the data in a file", longest_value));
    }
    (values += value) += '\0';
}

void TaskRows::append(TaskRows more, const TextFile& file) {
    if (count == 0) {
        *this = std::move(more);
        return;
    }
    if (!std::ranges::is_permutation(column_names, more.column_names, same_name)) {
        throw file.error("has other columns than the first --table",
                         "the rows of all tables are joined, so give them the same header");
    }
    std::vector<std::ptrdiff_t> order;
    for (const std::string& name : column_names) {
        const auto is_same = [&](const std::string& other) { return same_name(name, other); };
        order.push_back(std::ranges::find_if(more.column_names, is_same) -
                        more.column_names.begin());
    }
    for (std::string_view rest = more.values; !rest.empty();) {
        const std::vector<std::string_view> row = split(more.take_row(rest), '\0');
        for (const std::ptrdiff_t column : order) (values += row.begin()[column]) += '\0';
    }
    count += more.count;
    warnings.merge(more.warnings);
}

std::string_view TaskRows::take_row(std::string_view& rest) const {
    std::size_t size = 0;
    for (std::size_t column = 0; column < column_names.size(); ++column) {
        size = rest.find('\0', size) + 1;
    }
    const std::string_view row = rest.substr(0, size);
    rest.remove_prefix(size);
    return row;
}

TaskRows read_list(const TextFile& file) {
    TaskRows rows{.column_names = {""}};
    const auto warn = [&](std::int64_t line, std::string_view problem) {
        if (rows.warnings.empty())
            rows.warnings[""] = file.error(line, problem, "it is used unchanged").line();
    };
    // This is only a warning, because a file name may hold any bytes.
    if (const auto line = file.first_line_not_utf8()) warn(*line, "the text is not UTF-8");
    std::string_view rest = file.text();
    rows.values.reserve(rest.size());
    for (std::int64_t number = 1; !rest.empty(); ++number) {
        const std::string_view line = take_line(rest);
        if (trim(line).empty()) continue;
        const std::string_view value = line.substr(0, line.size() - 1);
        if (trim(value).size() < value.size()) warn(number, "there is a space at its start or end");
        rows.add_value(value, file, number);
        ++rows.count;
    }
    if (rows.count == 0) throw file.error("has no lines", "write one line for each task");
    return rows;
}

std::vector<std::string> TaskValues::at(Position position) {
    for (const std::int64_t wanted = row_of(*spec_, position); rows_taken_ < wanted;
         ++rows_taken_) {
        row_ = rows_->take_row(rest_);
    }
    std::vector<std::string> row;
    for (const std::string_view value : split(row_, '\0')) row.emplace_back(value);
    row.pop_back();
    return task_values(*spec_, position, row);
}

}  // namespace rmgr
