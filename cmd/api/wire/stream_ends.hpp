// The sending and the receiving end of a byte stream (core/messages/stream.hpp).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cmd/io/link.hpp"
#include "core/messages/stream.hpp"

namespace rmgr {

class StreamSender {
public:
    StreamSender(AttemptKey key, Channel channel) : key_(key), channel_(channel) {}

    // Returns how many more bytes `push` accepts before some are acknowledged.
    [[nodiscard]] std::size_t room() const { return finished_ ? 0 : stream_window - held_.size(); }
    [[nodiscard]] bool delivered() const { return held_.empty(); }
    void push(std::string_view bytes) { held_ += bytes; }
    void finish() { finished_ = true; }

    // Queues on `link` what has not been sent since the last rewind.
    void transmit(Link& link);
    void acknowledge(const StreamAck& ack);
    void rewind();

private:
    AttemptKey key_;
    Channel channel_;
    std::string held_;
    std::int64_t offset_ = 0;  // This is the offset of the first byte in `held_`.
    std::size_t sent_ = 0;
    bool finished_ = false;
    bool finish_sent_ = false;
};

class StreamReceiver {
public:
    StreamReceiver(AttemptKey key, Channel channel) : key_(key), channel_(channel) {}

    // Keeps the bytes that are new and follow without a gap.
    void receive(const StreamData& data, std::string_view payload);
    [[nodiscard]] std::string_view available() const { return held_; }
    void consume(std::size_t count);
    // Returns true once the sender has finished and every byte is consumed.
    [[nodiscard]] bool finished() const { return finished_ && held_.empty(); }

    // Queues an acknowledgement on `link` if one is owed.
    void acknowledge(Link& link);

private:
    AttemptKey key_;
    Channel channel_;
    std::string held_;
    std::int64_t offset_ = 0;  // This is the offset of the first byte in `held_`.
    bool finished_ = false;
    bool ack_owed_ = false;
};

}  // namespace rmgr
