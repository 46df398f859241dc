// A job's log, read straight from the disk: the broker touches no user's file.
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
    // Throws unless `path` is a regular file. Never blocks on a FIFO, or takes bytes from one. A
    // default log is taken away when its attempt leaves it empty, so one that is missing is empty.
    LogFile(std::string path, bool is_default);

    // One that lies on another machine.
    LogFile(const Instance& instance, JobId job, std::string path);

    [[nodiscard]] const std::string& path() const { return path_; }
    // Printed before the first byte, if there is one.
    void set_heading(std::string heading) { heading_ = std::move(heading); }
    // Where its text goes if a later attempt starts the file anew.
    void expect_copy(std::string path) { copy_ = std::move(path); }
    // Passes over all but the last `count` lines.
    void skip_to_last_lines(std::int64_t count);
    // Prints what has been written since the last call.
    void print_new();
    // How much of the job's output was left out of what has been printed.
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
    LogGap gap_;             // as it was when they were read
    Bytes missed_ = 0;
};

// Why there is none to read: the job is another user's, or was run in the foreground.
Error log_is_private(const JobRecord& job);
Error log_was_not_kept(const JobRecord& job);

}  // namespace rmgr::cli
