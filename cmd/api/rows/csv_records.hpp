// Splits a CSV file into records, with libcsv.
#pragma once

#include <csv.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/api/rows/text_file.hpp"

namespace rmgr {

// Blank records are skipped.
class CsvRecords {
public:
    CsvRecords(const TextFile& file, char separator, std::int64_t skipped_lines);
    CsvRecords(const CsvRecords&) = delete;
    CsvRecords(CsvRecords&&) = delete;
    CsvRecords& operator=(const CsvRecords&) = delete;
    CsvRecords& operator=(CsvRecords&&) = delete;
    ~CsvRecords() { ::csv_free(&parser_); }

    // Returns false at the end of the file. Throws for a misplaced quote.
    bool next();
    [[nodiscard]] const std::vector<std::string>& fields() const { return fields_; }
    [[nodiscard]] std::int64_t line() const { return first_line_; }

private:
    bool read_record();
    static void on_field(void* bytes, std::size_t size, void* self);
    static void on_end(int ending, void* self);

    const TextFile* file_;
    std::string_view rest_;
    csv_parser parser_{};
    std::vector<std::string> fields_;
    bool ended_ = false;
    std::int64_t lines_read_ = 0;
    std::int64_t first_line_ = 0;
};

}  // namespace rmgr
