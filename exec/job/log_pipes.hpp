// A job writes its logs into pipes, and a process of the same user copies them to their files. So
// the job cannot empty a log by opening /dev/stderr, a default log can be held to a size, and a
// failed write is noticed even if the job ignores it.
#pragma once

#include <poll.h>

#include <array>
#include <functional>
#include <optional>
#include <string>

#include "core/launch/launch.hpp"
#include "exec/job/job_streams.hpp"

namespace rmgr {

// This reports what happened to an attempt's output.
struct LogReport {
    std::optional<std::string> problem;  // why some of it could not be written
    bool cut = false;                    // its default log reached the size limit

    static void fields(auto& self, auto& visit) {
        visit("problem", self.problem);
        visit("cut", self.cut);
    }
};

class LogPipes {
public:
    // Opens the launch's logs, and puts their pipes in `streams`. A named log that is not a regular
    // file, or that cannot be opened, is left for the job's first process to open. Throws.
    LogPipes(const Launch& launch, StandardStreams& streams);

    [[nodiscard]] std::array<pollfd, 2> poll_fds() const;
    // Moves some output to the files. Returns false if a default log cannot be written for now. Its
    // pipe is then not read until it can be, so the job waits and nothing is lost.
    bool copy();
    // Copies until `stop` is readable.
    void copy_until(int stop, const std::function<void()>& on_progress = {});
    // Works like `copy`, but takes all remaining output and closes the files. Call this after the
    // job has ended.
    bool drain();
    [[nodiscard]] LogReport report() const;

    // The caller waits this long after `copy` or `drain` has returned false.
    static constexpr Duration retry_interval = std::chrono::milliseconds{200};

private:
    struct Log {
        std::string path;
        bool is_default = false;
        UniqueFd file;
        Pipe pipe;
        std::string unwritten;
        std::optional<int> left;  // bytes in the pipe, once the job has ended
        std::optional<std::string> problem;
    };

    static void open(Log& log, const Launch& launch, const std::string& path, bool is_default);
    bool copy(Log& log);

    std::array<Log, 2> logs_;
    Bytes limit_;
    // On a shared instance a job must not hold its booking while it waits for its owner's disk. It
    // keeps running without that output, and is then reported as incomplete.
    bool waits_;
    bool cut_ = false;
};

// Removes the attempt's default log if nothing was written to it.
void discard_empty_log(const Launch& launch);

}  // namespace rmgr
