// The entry points of the HTCondor dialect.
#pragma once

#include "cmd/compat/common/job_start.hpp"
#include "cmd/compat/common/translation.hpp"

namespace rmgr::compat::htcondor {

constexpr std::string_view dialect = "htcondor";

std::optional<std::size_t> first_directive(std::string_view text);
Translation translate_script(TargetInstance& target, const Script& script, const Words& command);
void start(JobStart& start);

// Runs the process that writes a job's events to its event logs.
int event_log_writer_main(std::span<const std::string> arguments);

}  // namespace rmgr::compat::htcondor
