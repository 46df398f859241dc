// The executor's end of `rmgr run`, which moves bytes between the client and the job's terminal or
// pipes.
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

    // Creates the terminal or pipes on the first call. Throws.
    StandardStreams open();
    // Handles the messages of stream.hpp, and ignores others.
    void receive(const Frame& frame);
    // Moves as many bytes as it can without blocking.
    void pump();
    // The owner calls `pump` when one of these is ready.
    [[nodiscard]] std::array<pollfd, 3> poll_fds() const;
    // Queues on `link` whatever the client has not yet been sent.
    void transmit(Link& link);

    // This descriptor is readable once the client has exited; call `on_client_gone` then. It may be
    // -1.
    [[nodiscard]] int client_pidfd() const { return client_.pidfd.get(); }
    void on_client_gone() { client_ = {.gone = true}; }
    [[nodiscard]] bool client_is_gone() const { return client_.gone; }

    void set_paused(bool paused) { paused_ = paused; }
    void set_stopped(bool stopped) { stopped_ = stopped; }

    // Hangs up the terminal, if there is one. From now on, output that does not fit the window is
    // dropped.
    void cancel();
    // Reads the rest of the job's output. Call this when its processes are gone.
    void finish();
    // Returns how much the job has written, including what was dropped.
    [[nodiscard]] Bytes streamed() const { return streamed_; }
    // Returns true when no output is left that the result should wait for.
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
    // Until the job has read the first piece of its input, this is how much of it is in the pipe.
    std::optional<std::size_t> first_unread_;
    bool in_mid_line_ = false;
    // Once input has ended, these are the end-of-file keys that have not been typed yet.
    std::optional<std::string> eof_keys_;
    Output output_;
    Output error_;
    std::string error_tail_;
    Bytes streamed_ = 0;
    bool cancelled_ = false;
    bool paused_ = false;
    bool stopped_ = false;
    bool ever_halted_ = false;
    std::optional<Halt> reported_halt_ = Halt::none;  // not set if the report may have been lost
};

}  // namespace rmgr
