#include "cmd/cli/run/terminal.hpp"

#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/process/self.hpp"

namespace rmgr::cli {
namespace {

bool errors_go_to_a_program() {
    struct stat status{};
    return ::fstat(STDERR_FILENO, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

}  // namespace

bool in_background() {
    const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != ::getpgrp();
}

bool has_terminal() {
    return ::isatty(STDIN_FILENO) == 1 && ::isatty(STDOUT_FILENO) == 1 && !in_background();
}

TerminalSize terminal_size() {
    winsize size{};
    if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return {};
    return {.rows = size.ws_row, .columns = size.ws_col};
}

UniqueFd catch_signals(std::initializer_list<int> signals) {
    const sigset_t caught = block_signals(signals);
    UniqueFd fd{::signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (!fd) throw system_failure("cannot watch for signals");
    return fd;
}

RawMode::RawMode() {
    if (::tcgetattr(STDIN_FILENO, &saved_) != 0) {
        throw system_failure("cannot read the terminal's settings");
    }
    reapply();
}

RawMode::~RawMode() {
    if (!in_background()) ::tcsetattr(STDIN_FILENO, TCSANOW, &saved_);
}

void RawMode::reapply() const {
    termios raw = saved_;
    ::cfmakeraw(&raw);
    if (errors_go_to_a_program()) raw.c_oflag = saved_.c_oflag;
    if (!in_background()) ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

}  // namespace rmgr::cli
