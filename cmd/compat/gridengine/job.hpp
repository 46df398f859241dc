// From the options of `qsub` to a job of ours.
#pragma once

#include "cmd/compat/gridengine/options.hpp"
#include "cmd/compat/translation.hpp"

namespace rmgr::compat::gridengine {

// Without a script, `command` is run as it stands. `-` for a script's path is standard input.
Translation translate_job(Venue& venue, const std::optional<Script>& script, Words command,
                          const Options& options);

// -pe, -l and the binding.
void translate_size(Translation& job, const Options& options);

// `n[-m[:s]]`, from 1 up.
Numbering parse_tasks(std::string_view text);
}  // namespace rmgr::compat::gridengine
