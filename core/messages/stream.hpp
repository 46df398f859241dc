// Byte streams between a client and an executor, relayed by broker and worker. The relays keep
// nothing and may drop anything: the sender holds bytes until they are acknowledged, and sends them
// again on a StreamRewind. That window is also the flow control.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/names.hpp"
#include "core/base/units.hpp"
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
    static constexpr bool changes_state = false;
    AttemptKey key;
    Channel channel = Channel::input;
    std::int64_t offset = 0;
    bool last = false;   // only input says so; output ends with the job
    bool first = false;  // all before it is acknowledged, so a new receiver may start here
    std::string payload;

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
    static constexpr bool changes_state = false;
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
    static constexpr bool changes_state = false;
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

}  // namespace rmgr
