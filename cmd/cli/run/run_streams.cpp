#include "cmd/cli/run/run_streams.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "cmd/cli/run/terminal.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t read_size = 64 * kib;

bool is_writable(int fd) {
    pollfd target{.fd = fd, .events = POLLOUT};
    return ::poll(&target, 1, 0) > 0;
}

// The count written, or -1 with the cause in errno. The descriptor is shared with other processes,
// so it must stay blocking; but a pipe that polls writable always takes PIPE_BUF bytes.
ssize_t write_without_blocking(int fd, std::string_view bytes) {
    std::size_t done = 0;
    while (done < bytes.size() && is_writable(fd)) {
        const std::string_view piece = bytes.substr(done, PIPE_BUF);
        const ssize_t count = ::write(fd, piece.data(), piece.size());
        if (count < 0 && errno != EAGAIN && errno != EINTR) return -1;
        if (count <= 0) break;
        done += static_cast<std::size_t>(count);
    }
    return static_cast<ssize_t>(done);
}

}  // namespace

RunStreams::RunStreams(AttemptKey key, bool passes_input)
    : key_(key),
      passes_input_(passes_input),
      input_(key, Channel::input),
      outlets_{{{STDOUT_FILENO, {key, Channel::output}}, {STDERR_FILENO, {key, Channel::error}}}} {}

void RunStreams::receive(const Frame& frame) {
    if (frame.is<StreamAck>()) input_.acknowledge(frame.as<StreamAck>());
    if (!frame.is<StreamData>()) return;
    const auto data = frame.as<StreamData>();
    outlets_.at(data.channel == Channel::error ? 1 : 0).stream.receive(data, frame.payload());
}

void RunStreams::transmit(Link& link) {
    input_.transmit(link);
    for (Outlet& outlet : outlets_) outlet.stream.acknowledge(link);
}

std::string RunStreams::read_input() {
    std::array<char, read_size> buffer;  // NOLINT(*-member-init): filled by read
    const ssize_t count = ::read(STDIN_FILENO, buffer.data(), std::min(read_size, input_.room()));
    if (count <= 0) {
        if (count == 0 || (errno != EAGAIN && errno != EINTR && !in_background())) input_.finish();
        return {};
    }
    std::string bytes{buffer.data(), static_cast<std::size_t>(count)};
    input_.push(bytes);
    return bytes;
}

bool RunStreams::has_output_for(int fd) const {
    return std::ranges::any_of(outlets_, [&](const Outlet& outlet) {
        return outlet.fd == fd && !outlet.stream.available().empty();
    });
}

bool RunStreams::write_output() {
    for (Outlet& outlet : outlets_) {
        const ssize_t count = write_without_blocking(outlet.fd, outlet.stream.available());
        if (count < 0 && errno == EPIPE) return false;
        if (count < 0) throw system_failure("cannot write the job's output");
        outlet.stream.consume(static_cast<std::size_t>(count));
        written_ += count;
    }
    return true;
}

}  // namespace rmgr::cli
