// The executor's end of `run`: moves bytes between a job's terminal or pipes and the wire.
#pragma once

#include <poll.h>

#include <array>
#include <optional>
#include <string>

#include "cmd/api/wire/stream_ends.hpp"
#include "core/launch/launch.hpp"
#include "core/messages/stream.hpp"
#include "exec/job/job_streams.hpp"
#include "exec/process/identity.hpp"

namespace rmgr {

class StreamRelay {
public:
    StreamRelay(const Launch& launch, const Attachment& attachment);

    // Makes the terminal or pipes, the first time. Throws.
    StandardStreams open();
    // Takes the messages of stream.hpp, and passes over others.
    void receive(const Frame& frame);
    // Moves what can be moved without waiting.
    void pump();
    // When `pump` has more to do.
    [[nodiscard]] std::array<pollfd, 3> poll_fds() const;
    // Queues on `link` what the client has not been sent.
    void transmit(Link& link);

    // Readable once the client's process has ended, or -1. Call `on_client_gone` then.
    [[nodiscard]] int client_pidfd() const { return client_.pidfd.get(); }
    void on_client_gone() { client_ = {.gone = true}; }
    [[nodiscard]] bool client_is_gone() const { return client_.gone; }

    void set_paused(bool paused) { paused_ = paused; }
    void set_stopped(bool stopped) { stopped_ = stopped; }

    // From now on, output that does not fit the window is dropped. A terminal is hung up.
    void cancel();
    // The job is gone: takes the rest of what it wrote.
    void finish();
    // How much the job has written, with what was dropped.
    [[nodiscard]] Bytes streamed() const { return streamed_; }
    // Nothing is left that the result should wait for.
    [[nodiscard]] bool is_complete() const;
    [[nodiscard]] const std::string& error_tail() const { return error_tail_; }

private:
    struct Output {
        StreamSender sender;
        bool carries_errors = false;
        std::string overflow;  // read after the job's end, and waiting for room in the window
    };
    std::size_t read_into(Output& stream, int fd, std::size_t most);
    void drain();
    void pump_input();
    void follow_first_read();
    [[nodiscard]] std::size_t read_size(const Output& stream) const;

    AttemptKey key_;
    JobStreams::Plan plan_;
    ProcessWatch client_;
    std::optional<JobStreams> streams_;
    StreamReceiver input_;
    // Set until the job has read the first piece of its input: how much of that is in the pipe.
    std::optional<std::size_t> first_unread_;
    bool in_mid_line_ = false;
    std::optional<std::string> eof_keys_;  // set once input has ended: those not yet typed
    Output output_;
    Output error_;
    std::string error_tail_;
    Bytes streamed_ = 0;
    bool cancelled_ = false;
    bool paused_ = false;
    bool stopped_ = false;
    bool ever_halted_ = false;
    std::optional<Halt> reported_halt_ = Halt::none;  // not set if the news may have been lost
};

}  // namespace rmgr
