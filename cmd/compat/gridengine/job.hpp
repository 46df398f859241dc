// Translates the options of `qsub` into a job.
#pragma once

#include "cmd/compat/common/translation.hpp"
#include "cmd/compat/gridengine/options.hpp"

namespace rmgr::compat::gridengine {

// Without a script, `command` is run directly. The script path `-` means standard input.
Translation translate_job(TargetInstance& target, const std::optional<Script>& script,
                          Words command, const Options& options);

// Translates -pe, -l and the binding options.
void translate_size(Translation& job, const Options& options);

// Parses `n[-m[:s]]`, where the numbers start at 1.
Numbering parse_tasks(std::string_view text);
}  // namespace rmgr::compat::gridengine
