// Jobs as CSV (RFC 4180), in which no text can become a spreadsheet formula.
#pragma once

#include <string>
#include <string_view>

#include "core/job/record.hpp"

namespace rmgr::cli {

std::string csv_header();
std::string csv_row(const JobRecord& job);
// Printable, disarmed, and in quotes if need be.
std::string csv_text(std::string_view text);

}  // namespace rmgr::cli
