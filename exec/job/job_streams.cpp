#include "exec/job/job_streams.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "exec/system/kernel_files.hpp"

namespace rmgr {

JobStreams::JobStreams(const Plan& plan) {
    const bool merged = plan.error && plan.attachment.merge_error;
    if (plan.attachment.terminal) {
        open_terminal(*plan.attachment.terminal);
    } else {
        if (plan.input) input_ = make_pipe(true);
        if (plan.output || merged) output_ = make_pipe(false);
    }
    if (plan.error && !merged) error_ = make_pipe(false);

    const int in = terminal_ ? job_terminal_.get() : input_.theirs.get();
    const int out = terminal_ ? job_terminal_.get() : output_.theirs.get();
    job_ends_ = {{in, out, merged ? out : error_.theirs.get()}, job_terminal_.get()};
}

Pipe make_pipe(bool job_reads) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        throw_failure("cannot create a pipe for the job", errno);
    Pipe pipe{UniqueFd{ends[0]}, UniqueFd{ends[1]}};
    if (job_reads) std::swap(pipe.ours, pipe.theirs);
    ::fcntl(pipe.ours.get(), F_SETFL, O_NONBLOCK);
    // A job of another user may reopen the pipe as /dev/stdout. The mode is safe, because the pipe
    // has no name that others could use.
    ::fchmod(pipe.theirs.get(), 0666);
    return pipe;
}

void JobStreams::open_terminal(const TerminalSize& size) {
    terminal_ = open_control("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK);
    if (::unlockpt(terminal_.get()) == 0) {
        job_terminal_.reset(::ioctl(terminal_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
    }
    if (!job_terminal_) throw_failure("cannot create a terminal for the job", errno);
    // IUTF8 makes the erase key remove a whole character.
    if (termios modes{}; ::tcgetattr(job_terminal_.get(), &modes) == 0) {
        modes.c_iflag |= IUTF8;
        ::tcsetattr(job_terminal_.get(), TCSANOW, &modes);
    }
    resize(size);
}

std::string JobStreams::end_input(bool in_mid_line) {
    input_.ours.reset();
    termios modes{};
    if (!terminal_ || ::tcgetattr(terminal_.get(), &modes) != 0) return {};
    // In the middle of a line, the first end-of-file key only delivers that part of the line.
    std::string keys(in_mid_line ? 2 : 1, static_cast<char>(modes.c_cc[VEOF]));
    return keys;
}

void JobStreams::resize(const TerminalSize& size) const {
    const auto fitted = [](std::int64_t count) {
        return static_cast<unsigned short>(std::clamp<std::int64_t>(count, 0, USHRT_MAX));
    };
    const winsize window{.ws_row = fitted(size.rows), .ws_col = fitted(size.columns)};
    if (terminal_) ::ioctl(terminal_.get(), TIOCSWINSZ, &window);
}

}  // namespace rmgr
