// Formats jobs as CSV (RFC 4180), in which no text can become a spreadsheet formula.
#pragma once

#include <string>
#include <string_view>

#include "core/job/record.hpp"

namespace rmgr::cli {

std::string csv_header();
std::string csv_row(const JobRecord& job);
// Returns a printable field, with an apostrophe before any formula, and in quotes if needed.
std::string csv_text(std::string_view text);

}  // namespace rmgr::cli
