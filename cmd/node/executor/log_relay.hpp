// Sends a job's log to the machine that has its file. Output that cannot be sent yet waits on the
// disk here, so the job keeps running while the network is down.
#pragma once

#include <poll.h>

#include <array>

#include "cmd/api/wire/stream_ends.hpp"
#include "core/launch/launch.hpp"
#include "core/messages/stream.hpp"
#include "exec/job/job_streams.hpp"

namespace rmgr {

class LogRelay {
public:
    LogRelay(const Launch& launch, std::string spool);

    // Returns `streams` with the relay's pipes in place of the returned logs. Throws.
    StandardStreams open(StandardStreams streams);
    // Handles the messages of stream.hpp, and ignores others.
    void receive(const Frame& frame);
    void pump();
    [[nodiscard]] std::array<pollfd, 2> poll_fds() const;
    void transmit(Link& link);

    // Call this when the job's processes are gone.
    void finish() { finished_ = true; }
    // After this call, the result waits only a short time for the log.
    void cancel() { cancelled_ = true; }
    [[nodiscard]] Clock::time_point deadline() const { return give_up_at_; }
    [[nodiscard]] bool is_complete() const;

private:
    struct Output {
        StreamSender sender;
        bool begun = false;
        UniqueFd backlog;
        off_t written = 0;
        off_t read = 0;
        bool blocked = false;     // the disk is full, so the job waits for the next acknowledgement
        Bytes left_behind = mib;  // the most that the pipe can hold once the job is gone

        void begin();
    };

    [[nodiscard]] int pipe_of(const Output& stream) const;
    bool take_from_pipe(Output& stream);

    ReturnedLogs returned_;
    Bytes limit_;  // the backlog size at which the job has to wait; 0 means no limit
    std::string spool_;
    std::optional<JobStreams> pipes_;
    std::array<Output, 2> outputs_;
    bool finished_ = false;
    bool cancelled_ = false;
    Clock::time_point give_up_at_ = Clock::time_point::max();
};

}  // namespace rmgr
