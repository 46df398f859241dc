// Each attempt starts a named log anew. What the attempt before left in it is kept among the
// default logs, under that attempt's number.
#pragma once

#include <string_view>

#include "core/launch/environment.hpp"
#include "core/launch/launch.hpp"

namespace rmgr {

// Where the named logs of the attempt `key` are kept, if they are.
EarlierLogs places_for_logs(std::string_view log_directory, const AttemptKey& key, bool in_array);

// The same for those of its logs `before` that the next attempt writes again, as `after`.
EarlierLogs logs_to_keep(const JobSpec& spec, std::string_view log_directory, const AttemptKey& key,
                         const LogPaths& before, const LogPaths& after);

}  // namespace rmgr
