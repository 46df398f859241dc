// Byte streams between a client and an executor, relayed by broker and worker. The relays keep
// nothing and may drop anything: the sender holds bytes until they are acknowledged, and sends them
// again on a StreamRewind. That window is also the flow control.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cmd/io/link.hpp"
#include "core/job/attempt.hpp"

namespace rmgr {

constexpr std::size_t stream_window = 256 * kib;
// Why a job is cancelled when one end is left alone.
constexpr const char* client_went_away = "its 'rmgr run' went away";

enum class Channel : std::uint8_t { input, output, error, log, error_log };
constexpr auto names(Channel /*tag*/) {
    return name_list("input", "output", "error", "log", "error_log");
}
// These go to a file on the machine that the job came from, and not to a `run`.
inline bool is_log(Channel channel) {
    return channel >= Channel::log;
}

// The bytes are the frame's payload.
struct StreamData {
    static constexpr std::string_view type = "stream_data";
    AttemptKey key;
    Channel channel = Channel::input;
    std::int64_t offset = 0;
    bool last = false;   // only input says so; output ends with the job
    bool first = false;  // all before it is acknowledged, so a new receiver may start here

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("channel", self.channel);
        visit("offset", self.offset);
        visit("last", self.last);
        visit("first", self.first);
    }
};

// All bytes before `offset` were passed on.
struct StreamAck {
    static constexpr std::string_view type = "stream_ack";
    AttemptKey key;
    Channel channel = Channel::input;
    std::int64_t offset = 0;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("channel", self.channel);
        visit("offset", self.offset);
    }
};

// From the broker, whenever the path between the two ends has become whole. The first one tells a
// client that its job has started.
struct StreamRewind {
    static constexpr std::string_view type = "stream_rewind";
    AttemptKey key;

    static void fields(auto& self, auto& visit) { visit("key", self.key); }
};

// From the client, when its window changes and after each rewind.
struct Resize {
    static constexpr std::string_view type = "resize";
    AttemptKey key;
    TerminalSize size;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("size", self.size);
    }
};

// Why a job that has started is standing still.
enum class Halt : std::uint8_t { none, paused, stopped };
constexpr auto names(Halt /*tag*/) {
    return name_list("none", "paused", "stopped");
}

// From the executor, on each change. Once there has been one, also after each rewind.
struct HaltNews {
    static constexpr std::string_view type = "halt";
    AttemptKey key;
    Halt halt = Halt::none;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("halt", self.halt);
    }
};

class StreamSender {
public:
    StreamSender(AttemptKey key, Channel channel) : key_(key), channel_(channel) {}

    // How many more bytes `push` takes before some are acknowledged.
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
    std::int64_t offset_ = 0;  // of the first byte held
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
    // The sender has finished, and every byte is consumed.
    [[nodiscard]] bool finished() const { return finished_ && held_.empty(); }

    // Queues an acknowledgement on `link` if one is owed.
    void acknowledge(Link& link);

private:
    AttemptKey key_;
    Channel channel_;
    std::string held_;
    std::int64_t offset_ = 0;  // of the first byte held
    bool finished_ = false;
    bool ack_owed_ = false;
};

}  // namespace rmgr
