// Connects this process's standard streams to those of a job that has started.
#pragma once

#include <array>
#include <string>

#include "cmd/api/wire/stream_ends.hpp"
#include "core/messages/stream.hpp"

namespace rmgr::cli {

// No call blocks for long, so that signals are handled even if the reader of the output stalls.
class RunStreams {
public:
    RunStreams(AttemptKey key, bool passes_input);

    [[nodiscard]] const AttemptKey& key() const { return key_; }

    // Takes stream data and acknowledgements, and ignores other frames.
    void receive(const Frame& frame);
    void rewind() { input_.rewind(); }
    // Queues new input, and acknowledgements of the output that was written.
    void transmit(Link& link);

    [[nodiscard]] bool wants_input() const {
        return passes_input_ && peeked_ == 0 && input_.room() > 0;
    }
    // Reads from stdin, which must be readable, and returns what it read.
    std::string read_input();

    [[nodiscard]] bool has_output_for(int fd) const;
    // Writes what stdout and stderr accept now. It returns false if a reader has gone, and throws
    // on other failures.
    bool write_output();
    [[nodiscard]] Bytes written() const { return written_; }

private:
    struct Output {
        int fd;
        StreamReceiver stream;
    };

    void take_peeked(std::int64_t until);

    AttemptKey key_;
    bool passes_input_;
    StreamSender input_;
    // The first piece of input is sent but left in stdin, until the job has read it.
    bool has_read_ = false;
    std::int64_t peeked_ = 0;  // its size, or 0 once all of it is taken
    std::int64_t taken_ = 0;
    std::array<Output, 2> outputs_;
    Bytes written_ = 0;
};

}  // namespace rmgr::cli
