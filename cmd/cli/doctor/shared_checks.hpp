// The checks of `doctor` that apply only to a shared instance. Any user can run them.
#pragma once

#include "cmd/api/instance/instance.hpp"
#include "cmd/cli/doctor/findings.hpp"

namespace rmgr::cli {

void add_shared_checks(Findings& findings, const Instance& instance);

}  // namespace rmgr::cli
