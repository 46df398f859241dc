// Opens log files, limits their size, and keeps the text of an earlier attempt.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "exec/system/system.hpp"

namespace rmgr {

// Opens a log for appending, and makes its missing folders. `flags` give the access mode. The
// result is empty on failure, with the cause in errno. It does not allocate.
UniqueFd open_log(const std::string& path, int flags);
// Does the same for a default log, which only its owner can read.
UniqueFd open_default_log(const std::string& path, int flags);

// A gap is the line in a log that replaces the output that was cut out.
struct LogGap {
    off_t start = 0;
    off_t end = 0;
    Bytes left_out = 0;

    // Add this to a position after the gap to get the position in all that the job has written.
    [[nodiscard]] off_t shift() const { return left_out - (end - start); }
};

// A gap lies within this many bytes of a log's start.
constexpr off_t log_gap_reach = mib + kib;
std::optional<LogGap> find_log_gap(std::string_view start_of_log);
std::optional<LogGap> find_log_gap(int file);

// Call this after appending `added` bytes to the default log `file`. If it has passed `limit`, or a
// quarter of the space that its disk has for it, it is replaced by a new file that has a gap in
// place of the middle. A limit of 0 is none. Returns true if it has replaced the file.
bool limit_log(UniqueFd& file, const std::string& path, Bytes added, Bytes limit);

// Copies the file `log`, within `limit`, to the default log `copy`, unless that exists already.
// Returns false on failure, with the cause in errno.
bool keep_earlier_log(const std::string& log, const std::string& copy, Bytes limit);

}  // namespace rmgr
