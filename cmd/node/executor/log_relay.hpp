// The executor's end of a log whose file is on another machine. What cannot be sent yet waits on
// the disk here, so that a job does not stand still while its machine is cut off.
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

    // Puts its pipes among the job's streams. Throws.
    StandardStreams open(StandardStreams streams);
    // Takes the messages of stream.hpp, and passes over others.
    void receive(const Frame& frame);
    void pump();
    [[nodiscard]] std::array<pollfd, 2> poll_fds() const;
    void transmit(Link& link);

    // The job is gone.
    void finish() { finished_ = true; }
    // Its result should not wait for long from now on.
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
        Bytes left_behind = mib;  // the most that a pipe holds once the job has gone

        void begin();
    };

    [[nodiscard]] int pipe_of(const Output& stream) const;
    bool take_from_pipe(Output& stream);

    ReturnedLogs returned_;
    Bytes limit_;  // of a backlog, beyond which the job waits; 0: none
    std::string spool_;
    std::optional<JobStreams> pipes_;
    std::array<Output, 2> outputs_;
    bool finished_ = false;
    bool cancelled_ = false;
    Clock::time_point give_up_at_ = Clock::time_point::max();
};

}  // namespace rmgr
