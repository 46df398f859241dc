// Draws the table of jobs in `top`.
#pragma once

#include <span>

#include "cmd/cli/output/print.hpp"
#include "cmd/cli/top/lines.hpp"
#include "cmd/cli/top/scene.hpp"

namespace rmgr::cli::top {

// Returns the headings, and a line for each entry. A narrow screen gets only the more useful
// columns.
Lines job_table(const Scene& scene, std::span<const Entry> entries, const Screen& screen);

}  // namespace rmgr::cli::top
