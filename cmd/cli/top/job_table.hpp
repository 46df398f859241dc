#pragma once

#include <span>

#include "cmd/cli/top/lines.hpp"
#include "cmd/cli/top/scene.hpp"
#include "cmd/cli/view/output.hpp"

namespace rmgr::cli::top {

// The headings, and a line for each entry. A narrow screen gets only the more useful columns.
Lines job_table(const Scene& scene, std::span<const Entry> entries, const Screen& screen);

}  // namespace rmgr::cli::top
