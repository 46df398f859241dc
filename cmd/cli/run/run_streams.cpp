#include "cmd/cli/run/run_streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "cmd/cli/run/terminal.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {
namespace {

constexpr std::size_t read_size = 64 * kib;

bool is_ready(int fd, short event) {
    pollfd target{.fd = fd, .events = event};
    return ::poll(&target, 1, 0) > 0;
}

// Returns the next bytes of stdin without consuming them, if it is a file or a pipe.
std::string peek_input() {
    std::string bytes(PIPE_BUF, 0);
    ssize_t count = 0;
    if (const off_t offset = ::lseek(STDIN_FILENO, 0, SEEK_CUR); offset >= 0) {
        count = ::pread(STDIN_FILENO, bytes.data(), bytes.size(), offset);
    } else if (std::array<int, 2> ends{}; ::pipe2(ends.data(), O_CLOEXEC) == 0) {
        const UniqueFd reader{ends[0]};
        const UniqueFd writer{ends[1]};
        if (::tee(STDIN_FILENO, writer.get(), bytes.size(), SPLICE_F_NONBLOCK) > 0)
            count = ::read(reader.get(), bytes.data(), bytes.size());
    }
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    return bytes;
}

// Returns the count written, or -1 with the cause in errno. The descriptor is shared with other
// processes, so it must stay blocking; but a pipe that polls writable always takes PIPE_BUF bytes.
ssize_t write_without_blocking(int fd, std::string_view bytes) {
    std::size_t done = 0;
    while (done < bytes.size() && is_ready(fd, POLLOUT)) {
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
      outputs_{{{STDOUT_FILENO, {key, Channel::output}}, {STDERR_FILENO, {key, Channel::error}}}} {}

void RunStreams::receive(const Frame& frame) {
    if (frame.is<StreamAck>()) {
        const auto ack = frame.as<StreamAck>();
        input_.acknowledge(ack);
        take_peeked(std::min(ack.offset, peeked_));
    }
    if (!frame.is<StreamData>()) return;
    const auto data = frame.as<StreamData>();
    outputs_.at(data.channel == Channel::error ? 1 : 0).stream.receive(data, frame.payload());
}

void RunStreams::transmit(Link& link) {
    input_.transmit(link);
    for (Output& output : outputs_) output.stream.acknowledge(link);
}

void RunStreams::take_peeked(std::int64_t until) {
    if (until <= taken_) return;
    std::string bytes(static_cast<std::size_t>(until - taken_), 0);
    taken_ = until;
    // Another reader may have emptied the pipe meanwhile.
    if (is_ready(STDIN_FILENO, POLLIN) && ::read(STDIN_FILENO, bytes.data(), bytes.size()) < 0)
        input_.finish();
    if (taken_ == peeked_) peeked_ = 0;
}

std::string RunStreams::read_input() {
    if (std::string first = std::exchange(has_read_, true) ? "" : peek_input(); !first.empty()) {
        peeked_ = std::ssize(first);
        input_.push(first);
        return first;
    }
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
    return std::ranges::any_of(outputs_, [&](const Output& output) {
        return output.fd == fd && !output.stream.available().empty();
    });
}

bool RunStreams::write_output() {
    for (Output& output : outputs_) {
        const ssize_t count = write_without_blocking(output.fd, output.stream.available());
        if (count < 0 && errno == EPIPE) return false;
        if (count < 0) throw system_failure("cannot write the job's output");
        output.stream.consume(static_cast<std::size_t>(count));
        written_ += count;
    }
    return true;
}

}  // namespace rmgr::cli
