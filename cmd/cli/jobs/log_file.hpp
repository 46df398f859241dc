// Reads a job's log directly from its file, because the broker opens no user's file.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "cmd/node/transfer/remote_log.hpp"
#include "core/job/record.hpp"
#include "exec/job/log_files.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {

class LogFile {
public:
    // Throws unless `path` is a regular file, and so never blocks on a FIFO or reads from one. A
    // missing default log counts as empty, because empty default logs are deleted.
    LogFile(std::string path, bool is_default);

    // Opens a log on another machine.
    LogFile(const Instance& instance, JobId job, std::string path);

    [[nodiscard]] const std::string& path() const { return path_; }
    // The heading is printed before the first byte, and not at all for an empty log.
    void set_heading(std::string heading) { heading_ = std::move(heading); }
    // Names the file that this text is copied to if a later attempt overwrites the log.
    void expect_copy(std::string path) { copy_ = std::move(path); }
    // Skips all but the last `count` lines.
    void skip_to_last_lines(std::int64_t count);
    // Prints what has been written since the last call.
    void print_new();
    // Returns how much output could not be printed, because it was cut out of the log.
    [[nodiscard]] Bytes missed() const { return missed_; }
    [[nodiscard]] bool changed_after(WallTime time) const;
    [[nodiscard]] std::string last_bytes(off_t count) const;

private:
    [[nodiscard]] off_t size() const;
    [[nodiscard]] std::string read(off_t from, off_t count) const;
    [[nodiscard]] std::optional<LogGap> find_gap() const;
    bool move_to_copy();
    void reopen();
    [[nodiscard]] bool was_replaced() const;
    void print_to_end();
    void find_place();

    std::string path_;
    std::string copy_;
    bool is_default_;
    std::string heading_;
    UniqueFd file_;
    std::unique_ptr<RemoteLog> remote_;
    off_t offset_ = 0;
    std::string last_read_;  // the bytes just before `offset_`
    LogGap gap_;             // as it was when `last_read_` was read
    Bytes missed_ = 0;
};

// These errors explain that a job belongs to another user, or ran in the foreground.
Error log_is_private(const JobRecord& job);
Error log_was_not_kept(const JobRecord& job);

}  // namespace rmgr::cli
