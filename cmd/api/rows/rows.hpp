// The rows of --each and --table, each of which gives one task its values.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/rows/text_file.hpp"
#include "core/job/job.hpp"

namespace rmgr {

struct TaskRows {
    std::vector<std::string> column_names;
    std::int64_t count = 0;
    std::string values;  // The values are stored row by row, each followed by a NUL.
    // For each column, this holds a warning about its first suspicious value.
    std::map<std::string, std::string> warnings;

    // Throws an error that names the line if the value is too long to pass to a program.
    void add_value(std::string_view value, const TextFile& file, std::int64_t line);
    // Adds the rows of `file`. Throws unless it has the same columns, in any order.
    void append(TaskRows more, const TextFile& file);
    // Removes one row from `rest`, which is the end of `values`, and returns it.
    std::string_view take_row(std::string_view& rest) const;
};

// Both throw an error that names the line and the cause.
TaskRows read_list(const TextFile& file);
TaskRows read_table(const TextFile& file);

// Gives the values of an array's tasks. The positions must be requested in rising order.
class TaskValues {
public:
    TaskValues(const JobSpec& spec, const TaskRows& rows)
        : spec_(&spec), rows_(&rows), rest_(rows.values) {}

    std::vector<std::string> at(Position position);

private:
    const JobSpec* spec_;
    const TaskRows* rows_;
    std::string_view rest_;
    std::string_view row_;
    std::int64_t rows_taken_ = 0;
};

}  // namespace rmgr
