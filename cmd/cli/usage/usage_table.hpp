// Formats the rows of `rmgr usage` as a table or as CSV.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cmd/api/operations/usage.hpp"

namespace rmgr::cli {

std::string usage_table(const std::vector<UsageRow>& rows, UsageColumns shown);
std::string usage_csv(const std::vector<UsageRow>& rows, UsageColumns shown);

}  // namespace rmgr::cli
