// A buffered socket that carries lines of text, and is driven by a Loop.
#pragma once

#include <optional>
#include <string_view>

#include "cmd/io/buffered_socket.hpp"
#include "cmd/io/loop.hpp"

namespace rmgr {

class LineSocket {
public:
    // The callback `ready` runs when an event that `watch` asked for occurs, or the peer hangs up.
    LineSocket(Loop& loop, UniqueFd socket, std::size_t max_line_size, Callback ready);

    // Reads some of the bytes that have arrived.
    void fill();
    // Skips blank lines, and returns whether a line is complete or is already too long.
    bool has_line();
    // The view is valid until the next `fill`. A line that is too long throws a protocol error.
    std::string_view take_line();
    // Returns whether the peer has sent its last byte. It may still be reading.
    [[nodiscard]] bool has_ended() const { return ended_; }

    void queue(std::string_view text) { socket_.queue(text); }
    // Writes as much as the socket takes, and returns whether that was anything.
    bool flush() { return socket_.flush() > 0; }
    [[nodiscard]] std::size_t unsent() const { return socket_.unsent(); }
    [[nodiscard]] bool is_hung_up() const { return hung_up_ || socket_.is_broken(); }

    void watch(bool readable, bool writable);

private:
    [[nodiscard]] std::string_view line() const;
    void start_next_line();
    void watch_for_hang_up();

    Loop* loop_;
    BufferedSocket socket_;
    std::size_t max_line_size_;
    Callback ready_;
    FdWatcher watcher_;
    UniqueFd hang_up_;
    std::optional<FdWatcher> hang_up_watcher_;

    // These are offsets in the input, and there is no newline between them.
    std::size_t line_start_ = 0;
    std::size_t line_end_ = 0;
    bool skipping_ = false;  // The rest of a line that was too long is being discarded.
    bool ended_ = false;
    bool hung_up_ = false;
};

}  // namespace rmgr
