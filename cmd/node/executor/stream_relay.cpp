#include "cmd/node/executor/stream_relay.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "core/launch/launch.hpp"

namespace rmgr {
namespace {

constexpr std::size_t chunk_size = 64 * kib;
constexpr std::size_t tail_size = 2 * kib;
// A pipe holds at most this much. More could only come from a process outside the job.
constexpr std::size_t max_pipe_content = mib;

// Returns how many bytes were written or dropped. Bytes are dropped if `fd` has no reader.
std::size_t write_some(int fd, std::string_view bytes) {
    if (bytes.empty()) return 0;
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    return errno == EAGAIN ? 0 : bytes.size();
}

}  // namespace

StreamRelay::StreamRelay(const Launch& launch, const Attachment& attachment)
    : key_(launch.key),
      plan_{attachment, !launch.input,
            !launch.output && !(launch.returned && launch.returned->output),
            !launch.error && !(launch.returned && launch.returned->error)},
      client_(attachment.client ? watch_process(*attachment.client) : ProcessWatch{}),
      input_(launch.key, Channel::input),
      output_{{launch.key, Channel::output}, attachment.merge_error && !launch.error},
      error_{{launch.key, Channel::error}, true} {}

StandardStreams StreamRelay::open() {
    if (streams_) return streams_->job_ends();
    streams_.emplace(plan_);
    // A pipe of one page polls as writable only once it is empty. The call fails for a terminal.
    if (::fcntl(streams_->input(), F_SETPIPE_SZ, PIPE_BUF) > 0) first_unread_ = 0;
    return streams_->job_ends();
}

void StreamRelay::receive(const Frame& frame) {
    if (frame.is<StreamData>()) {
        const auto data = frame.as<StreamData>();
        if (data.channel == Channel::input) input_.receive(data, frame.payload());
    } else if (frame.is<StreamAck>()) {
        const auto ack = frame.as<StreamAck>();
        if (ack.channel == Channel::output) output_.sender.acknowledge(ack);
        if (ack.channel == Channel::error) error_.sender.acknowledge(ack);
    } else if (frame.is<StreamRewind>()) {
        output_.sender.rewind();
        error_.sender.rewind();
        if (ever_halted_) reported_halt_.reset();
    } else if (frame.is<Resize>() && plan_.attachment.terminal) {
        plan_.attachment.terminal = frame.as<Resize>().size;
        if (streams_) streams_->resize(*plan_.attachment.terminal);
    }
}

void StreamRelay::pump() {
    if (streams_) {
        pump_input();
        read_into(output_, streams_->output(), read_size(output_));
        read_into(error_, streams_->error(), read_size(error_));
    }
    for (Output* stream : {&output_, &error_}) {
        const std::size_t count = std::min(stream->overflow.size(), stream->sender.room());
        stream->sender.push(std::string_view{stream->overflow}.substr(0, count));
        stream->overflow.erase(0, cancelled_ ? std::string::npos : count);
    }
}

// The first piece of input is acknowledged only as the job reads it. The client can then leave the
// rest for the next command, such as the `read` of a shell loop.
void StreamRelay::follow_first_read() {
    int unread = 0;
    if (first_unread_.value_or(0) == 0 || ::ioctl(streams_->input(), FIONREAD, &unread) != 0)
        return;
    const std::size_t left = std::min(*first_unread_, static_cast<std::size_t>(unread));
    input_.consume(*first_unread_ - left);
    first_unread_ = left;
    if (left > 0) return;
    first_unread_.reset();
    ::fcntl(streams_->input(), F_SETPIPE_SZ, static_cast<int>(chunk_size));
}

void StreamRelay::pump_input() {
    follow_first_read();
    if (first_unread_ == 0U)
        first_unread_ = write_some(streams_->input(), input_.available().substr(0, PIPE_BUF));
    if (first_unread_ > 0U) return;
    const std::string_view bytes = input_.available();
    if (const std::size_t count = write_some(streams_->input(), bytes); count > 0) {
        in_mid_line_ = bytes[count - 1] != '\n' && bytes[count - 1] != '\r';
        input_.consume(count);
    }
    if (!input_.finished()) return;
    if (!eof_keys_) eof_keys_ = streams_->end_input(in_mid_line_);
    eof_keys_->erase(0, write_some(streams_->input(), *eof_keys_));
}

std::size_t StreamRelay::read_size(const Output& stream) const {
    return cancelled_ ? chunk_size : stream.sender.room();
}

std::size_t StreamRelay::read_into(Output& stream, int fd, std::size_t most) {
    if (fd < 0 || most == 0) return 0;
    std::array<char, chunk_size> buffer;  // NOLINT(*-member-init): filled by read
    const ssize_t count = ::read(fd, buffer.data(), std::min(most, buffer.size()));
    if (count <= 0) return 0;
    const std::string_view bytes{buffer.data(), static_cast<std::size_t>(count)};
    stream.overflow += bytes;
    streamed_ += count;
    if (stream.carries_errors) {
        error_tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), tail_size));
        error_tail_.erase(0, error_tail_.size() - std::min(error_tail_.size(), tail_size));
    }
    return bytes.size();
}

std::array<pollfd, 3> StreamRelay::poll_fds() const {
    const auto when = [](bool wanted, int fd, short event) {
        return pollfd{wanted ? fd : -1, event, 0};
    };
    if (!streams_) return {pollfd{.fd = -1}, pollfd{.fd = -1}, pollfd{.fd = -1}};
    const bool to_write = !input_.available().empty() || (eof_keys_ && !eof_keys_->empty());
    return {when(to_write, streams_->input(), POLLOUT),
            when(read_size(output_) > 0, streams_->output(), POLLIN),
            when(read_size(error_) > 0, streams_->error(), POLLIN)};
}

void StreamRelay::transmit(Link& link) {
    input_.acknowledge(link);
    output_.sender.transmit(link);
    error_.sender.transmit(link);
    Halt halt = stopped_ ? Halt::stopped : Halt::none;
    if (paused_) halt = Halt::paused;
    if (cancelled_ || std::exchange(reported_halt_, halt) == halt) return;
    ever_halted_ = true;
    link.send(HaltReport{key_, halt});
}

void StreamRelay::drain() {
    const auto empty = [&](Output& stream, int fd) {
        while (stream.overflow.size() <= max_pipe_content &&
               read_into(stream, fd, chunk_size) > 0) {
        }
    };
    empty(output_, streams_->output());
    empty(error_, streams_->error());
}

void StreamRelay::cancel() {
    cancelled_ = true;
    if (!streams_) return;
    drain();
    streams_->hang_up();
}

void StreamRelay::finish() {
    if (!streams_) return;
    follow_first_read();
    drain();
    streams_.reset();
}

bool StreamRelay::is_complete() const {
    const auto delivered = [](const Output& stream) {
        return stream.overflow.empty() && stream.sender.delivered();
    };
    return cancelled_ || (delivered(output_) && delivered(error_));
}

}  // namespace rmgr
