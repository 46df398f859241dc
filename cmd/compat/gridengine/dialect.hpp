// The entry points and constants of the Grid Engine dialect.
#pragma once

#include "cmd/compat/common/job_start.hpp"
#include "cmd/compat/common/translation.hpp"

namespace rmgr::compat::gridengine {

constexpr std::string_view dialect = "gridengine";
constexpr std::string_view manual = "docs/reference/gridengine.md";
constexpr std::string_view unknown_option = "invalid option argument";
// A job that exits with `rerun_code` runs again. With `error_code`, it is held in an error state.
constexpr std::int64_t rerun_code = 99;
constexpr std::int64_t error_code = 100;

std::optional<std::size_t> first_directive(std::string_view text);
Translation translate_script(TargetInstance& target, const Script& script, const Words& command);
void start(JobStart& start);

}  // namespace rmgr::compat::gridengine
