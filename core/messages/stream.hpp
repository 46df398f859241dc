// Byte streams between a client and an executor, which the broker and the worker relay. The relays
// buffer nothing and may drop anything. So the sender keeps bytes until they are acknowledged, and
// sends them again after a StreamRewind. That window also provides flow control.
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
// This is the reason recorded for a job that is cancelled because its client has gone.
constexpr const char* client_went_away = "its 'rmgr run' went away";

enum class Channel : std::uint8_t { input, output, error, log, error_log };
constexpr auto names(Channel /*tag*/) {
    return name_list("input", "output", "error", "log", "error_log");
}
// Logs go to a file on the machine that submitted the job, and not to `rmgr run`.
inline bool is_log(Channel channel) {
    return channel >= Channel::log;
}

struct StreamData {
    static constexpr std::string_view type = "stream_data";
    static constexpr bool changes_state = false;
    AttemptKey key;
    Channel channel = Channel::input;
    std::int64_t offset = 0;
    bool last = false;   // Only input sets this, because output ends with the job.
    bool first = false;  // All earlier bytes are acknowledged, so a new receiver may start here.
    std::string payload;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("channel", self.channel);
        visit("offset", self.offset);
        visit("last", self.last);
        visit("first", self.first);
    }
};

// This confirms that all bytes before `offset` were delivered.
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

// The broker sends this whenever both ends have become connected. The first one tells a client that
// its job has started.
struct StreamRewind {
    static constexpr std::string_view type = "stream_rewind";
    AttemptKey key;

    static void fields(auto& self, auto& visit) { visit("key", self.key); }
};

// The client sends this when its window changes, and after each rewind.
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

// This says why a job that has started is not running.
enum class Halt : std::uint8_t { none, paused, stopped };
constexpr auto names(Halt /*tag*/) {
    return name_list("none", "paused", "stopped");
}

// The executor sends this on each change. After the first change, it also sends it after each
// rewind.
struct HaltReport {
    static constexpr std::string_view type = "halt";
    AttemptKey key;
    Halt halt = Halt::none;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("halt", self.halt);
    }
};

}  // namespace rmgr
