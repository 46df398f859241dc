// Lines over a socket that never blocks.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cmd/io/loop.hpp"
#include "exec/system/system.hpp"

namespace rmgr::protocol {

class LineSocket {
public:
    // `ready` is called when something that is watched can be done.
    LineSocket(Loop& loop, UniqueFd socket, std::size_t longest_line, Callback ready);

    // Reads some of what has arrived.
    void fill();
    // Whether one that is not blank has arrived, or has turned out too long.
    bool has_line();
    // Valid until the next `fill`. Throws a protocol error for one that is too long.
    std::string_view take_line();
    // The client has sent its last byte, but may still be reading.
    [[nodiscard]] bool has_ended() const { return ended_; }

    void queue(std::string_view text) { outgoing_ += text; }
    // Writes what the socket will take. False if that was nothing.
    bool flush();
    [[nodiscard]] std::size_t unsent() const { return outgoing_.size() - sent_; }
    [[nodiscard]] bool is_hung_up() const { return hung_up_; }

    void watch(bool readable, bool writable);

private:
    void watch_for_hang_up();

    Loop* loop_;
    UniqueFd socket_;
    std::size_t longest_line_;
    Callback ready_;
    FdWatcher watcher_;
    UniqueFd hang_up_;
    std::optional<FdWatcher> hang_up_watcher_;

    std::string incoming_;
    std::size_t taken_ = 0;
    std::size_t searched_ = 0;  // there is no newline between these two
    bool skipping_ = false;     // the rest of a line that was too long
    bool ended_ = false;

    std::string outgoing_;
    std::size_t sent_ = 0;
    bool hung_up_ = false;
};

}  // namespace rmgr::protocol
