// Writes lines to the log of a broker or a worker, which is its standard error.
#pragma once

#include <unistd.h>

#include <string>

#include "exec/system/system.hpp"

namespace rmgr {

// Only problems are logged, so the file stays small. What happens to jobs is recorded as events.
inline void log_line(const std::string& text, const std::string& role = "broker") {
    write_all(STDERR_FILENO, format_utc(wall_time()) + ' ' + role + ": " + text + '\n');
}

}  // namespace rmgr
