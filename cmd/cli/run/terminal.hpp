// The user's terminal, which `run` lends to a job and `top` draws on.
#pragma once

#include <termios.h>

#include "core/job/attempt.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {

// Whether stdin is our terminal and another process group has it. Reading would stop us.
bool in_background();
// Whether stdin and stdout are both terminals, and we are in the foreground.
bool has_terminal();
TerminalSize terminal_size();

// A signalfd for them. One that our caller chose to ignore, as nohup does, stays ignored.
UniqueFd catch_signals(std::initializer_list<int> signals);

// While it lives, every key passes through the terminal unchanged. So does output, unless another
// program may be showing our errors there.
class RawMode {
public:
    RawMode();
    RawMode(const RawMode&) = delete;
    RawMode& operator=(const RawMode&) = delete;
    RawMode(RawMode&&) = delete;
    RawMode& operator=(RawMode&&) = delete;
    ~RawMode();

    // A shell puts its own settings back when we are stopped.
    void reapply() const;
    [[nodiscard]] char interrupt_key() const { return static_cast<char>(saved_.c_cc[VINTR]); }

private:
    termios saved_{};
};

}  // namespace rmgr::cli
