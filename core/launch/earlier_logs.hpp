// Each attempt starts with an empty named log. The previous attempt's text is moved to the folder
// of default logs, under that attempt's number.
#pragma once

#include <string_view>

#include "core/launch/environment.hpp"
#include "core/launch/launch.hpp"

namespace rmgr {

// Returns the paths to which the named logs of the attempt `key` would be moved.
EarlierLogs places_for_logs(std::string_view log_directory, const AttemptKey& key, bool in_array);

// Returns those paths only for the logs in `before` that the next attempt reuses in `after`.
EarlierLogs logs_to_keep(const JobSpec& spec, std::string_view log_directory, const AttemptKey& key,
                         const LogPaths& before, const LogPaths& after);

}  // namespace rmgr
