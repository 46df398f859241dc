#include "cmd/node/executor/log_relay.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/launch/launch.hpp"

namespace rmgr {
namespace {

constexpr std::size_t log_chunk_size = 64 * kib;
constexpr Duration timeout_after_cancel = std::chrono::seconds{10};

UniqueFd nameless_file(const std::string& folder) {
    std::string path = folder + "/backlog-XXXXXX";
    UniqueFd file{::mkostemp(path.data(), O_CLOEXEC)};
    ::unlink(path.c_str());
    return file;
}

}  // namespace

LogRelay::LogRelay(const Launch& launch, std::string spool)
    : returned_(launch.returned.value()),
      limit_(launch.log_limit),
      spool_(std::move(spool)),
      outputs_{{{{launch.key, Channel::log}}, {{launch.key, Channel::error_log}}}} {}

// A log's stream starts with one byte that is not part of the log, as LogData explains.
void LogRelay::Output::begin() {
    if (!std::exchange(begun, true)) sender.push(" ");
}

StandardStreams LogRelay::open(StandardStreams streams) {
    const bool apart = returned_.error && !returned_.merged;
    if (!pipes_)
        pipes_.emplace(JobStreams::Plan{
            {.merge_error = returned_.merged}, false, returned_.output, returned_.error});
    if (returned_.output) streams.descriptors[1] = pipes_->job_ends().descriptors[1];
    if (returned_.error) streams.descriptors[2] = pipes_->job_ends().descriptors[2];
    if (returned_.output && returned_.named) outputs_[0].begin();
    if (apart) outputs_[1].begin();
    return streams;
}

int LogRelay::pipe_of(const Output& stream) const {
    if (!pipes_ || stream.blocked || stream.left_behind <= 0) return -1;
    if (!finished_ && limit_ > 0 && stream.written >= limit_) return -1;
    return &stream == outputs_.data() ? pipes_->output() : pipes_->error();
}

void LogRelay::receive(const Frame& frame) {
    if (frame.is<StreamRewind>()) {
        for (Output& stream : outputs_) stream.sender.rewind();
    } else if (const auto ack = frame.is<StreamAck>() ? frame.as<StreamAck>() : StreamAck{};
               is_log(ack.channel)) {
        Output& stream = outputs_.at(ack.channel == Channel::log ? 0 : 1);
        stream.sender.acknowledge(ack);
        stream.blocked = false;
        give_up_at_ = Clock::time_point::max();
    }
}

// Returns false if the pipe has nothing more for now.
bool LogRelay::take_from_pipe(Output& stream) {
    const int pipe = pipe_of(stream);
    if (pipe < 0) return false;
    ssize_t count = 0;
    if (stream.written == 0 && stream.sender.room() > 1) {
        std::array<char, log_chunk_size> buffer;  // NOLINT(*-member-init): filled by read
        count = ::read(pipe, buffer.data(), std::min(buffer.size(), stream.sender.room() - 1));
        if (count > 0) stream.begin();
        if (count > 0) stream.sender.push({buffer.data(), static_cast<std::size_t>(count)});
    } else {
        if (!stream.backlog) stream.backlog = nameless_file(spool_);
        count = ::splice(pipe, nullptr, stream.backlog.get(), &stream.written, log_chunk_size,
                         SPLICE_F_NONBLOCK);
        stream.blocked = count < 0 && errno != EAGAIN;
    }
    if (finished_ && !stream.blocked)
        stream.left_behind = count > 0 ? stream.left_behind - count : 0;
    return count > 0;
}

void LogRelay::pump() {
    for (Output& stream : outputs_) {
        while (take_from_pipe(stream) && finished_) {
        }
        if (stream.written == 0 || stream.sender.room() == 0) continue;
        std::string bytes(stream.sender.room(), '\0');
        const ssize_t count =
            ::pread(stream.backlog.get(), bytes.data(), bytes.size(), stream.read);
        bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
        stream.sender.push(bytes);
        stream.read += count;
        if (count > 0 && stream.read < stream.written) continue;
        stream.backlog.reset();
        stream.read = stream.written = 0;
    }
    if (finished_ && cancelled_)
        give_up_at_ = std::min(give_up_at_, Clock::now() + timeout_after_cancel);
}

std::array<pollfd, 2> LogRelay::poll_fds() const {
    return {pollfd{pipe_of(outputs_[0]), POLLIN}, pollfd{pipe_of(outputs_[1]), POLLIN}};
}

void LogRelay::transmit(Link& link) {
    for (Output& stream : outputs_) stream.sender.transmit(link);
}

bool LogRelay::is_complete() const {
    return Clock::now() >= give_up_at_ || std::ranges::all_of(outputs_, [](const Output& stream) {
               return stream.written == 0 && stream.sender.delivered();
           });
}

}  // namespace rmgr
