#include "cmd/api/rows/csv_records.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace rmgr {

CsvRecords::CsvRecords(const TextFile& file, char separator, std::int64_t skipped_lines)
    : file_(&file), rest_(file.text()), lines_read_(skipped_lines) {
    for (std::int64_t line = 0; line < skipped_lines; ++line) take_line(rest_);
    ::csv_init(&parser_, CSV_STRICT | CSV_REPALL_NL);
    ::csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    ::csv_set_blk_size(&parser_, 64 * kib);
    if (separator == '\t') {
        ::csv_set_space_func(&parser_, [](unsigned char byte) { return byte == ' ' ? 1 : 0; });
    }
}

void CsvRecords::on_field(void* bytes, std::size_t size, void* self) {
    std::string& field = static_cast<CsvRecords*>(self)->fields_.emplace_back();
    if (size > 0) field.assign(static_cast<const char*>(bytes), size);
}

void CsvRecords::on_end(int /*ending*/, void* self) {
    static_cast<CsvRecords*>(self)->ended_ = true;
}

// The parser gets one line at a time, because it does not count lines itself.
bool CsvRecords::read_record() {
    if (rest_.empty()) return false;
    fields_.clear();
    first_line_ = lines_read_ + 1;
    for (ended_ = false; !ended_;) {
        const std::string_view line = take_line(rest_);
        ++lines_read_;
        if (line.empty() || ::csv_parse(&parser_, line.data(), line.size(), on_field, on_end,
                                        this) != line.size()) {
            throw file_->error(
                first_line_,
                fmt::format("a quote in column {} is {}", fields_.size() + 1,
                            lines_read_ > first_line_ ? "not closed" : "out of place"),
                R"(put the whole value in quotes, and write those in it twice: "5"" disk")");
        }
    }
    return true;
}

bool CsvRecords::next() {
    while (read_record()) {
        const auto is_blank = [](std::string_view field) { return trim(field).empty(); };
        if (!std::ranges::all_of(fields_, is_blank)) return true;
    }
    return false;
}

}  // namespace rmgr
