// Controls the user's terminal, for `run` and `top`.
#pragma once

#include <termios.h>

#include "core/job/attempt.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {

// Returns whether another process group has our terminal, so that reading stdin would stop us.
bool in_background();
// Returns whether stdin and stdout are both terminals, and this process is in the foreground.
bool has_terminal();
TerminalSize terminal_size();

// Returns a signalfd for the signals. A signal that is ignored, as under nohup, stays ignored.
UniqueFd catch_signals(std::initializer_list<int> signals);

// While this object exists, every key passes through the terminal unchanged. So does output, unless
// another program may be showing our errors there.
class RawMode {
public:
    RawMode();
    RawMode(const RawMode&) = delete;
    RawMode& operator=(const RawMode&) = delete;
    RawMode(RawMode&&) = delete;
    RawMode& operator=(RawMode&&) = delete;
    ~RawMode();

    // Sets raw mode again, because a shell restores its own settings when this process is stopped.
    void reapply() const;
    [[nodiscard]] char interrupt_key() const { return static_cast<char>(saved_.c_cc[VINTR]); }

private:
    termios saved_{};
};

}  // namespace rmgr::cli
