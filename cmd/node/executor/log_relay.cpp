#include "cmd/node/executor/log_relay.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/launch/launch.hpp"

namespace rmgr {
namespace {

constexpr std::size_t chunk_size = 64 * kib;
constexpr Duration patience_once_cancelled = std::chrono::seconds{10};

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
      outlets_{{{{launch.key, Channel::log}}, {{launch.key, Channel::error_log}}}} {}

// See LogData.
void LogRelay::Outlet::begin() {
    if (!std::exchange(begun, true)) sender.push(" ");
}

StandardStreams LogRelay::open(StandardStreams streams) {
    const bool apart = returned_.error && !returned_.merged;
    if (!pipes_)
        pipes_.emplace(JobStreams::Plan{
            {.merge_error = returned_.merged}, false, returned_.output, returned_.error});
    if (returned_.output) streams.descriptors[1] = pipes_->job_ends().descriptors[1];
    if (returned_.error) streams.descriptors[2] = pipes_->job_ends().descriptors[2];
    if (returned_.output && returned_.named) outlets_[0].begin();
    if (apart) outlets_[1].begin();
    return streams;
}

int LogRelay::pipe_of(const Outlet& outlet) const {
    if (!pipes_ || outlet.blocked || outlet.left_behind <= 0) return -1;
    if (!finished_ && limit_ > 0 && outlet.written >= limit_) return -1;
    return &outlet == outlets_.data() ? pipes_->output() : pipes_->error();
}

void LogRelay::receive(const Frame& frame) {
    if (frame.is<StreamRewind>()) {
        for (Outlet& outlet : outlets_) outlet.sender.rewind();
    } else if (const auto ack = frame.is<StreamAck>() ? frame.as<StreamAck>() : StreamAck{};
               is_log(ack.channel)) {
        Outlet& outlet = outlets_.at(ack.channel == Channel::log ? 0 : 1);
        outlet.sender.acknowledge(ack);
        outlet.blocked = false;
        give_up_at_ = Clock::time_point::max();
    }
}

// False if there is no more to take for now.
bool LogRelay::take_from_pipe(Outlet& outlet) {
    const int pipe = pipe_of(outlet);
    if (pipe < 0) return false;
    ssize_t count = 0;
    if (outlet.written == 0 && outlet.sender.room() > 1) {
        std::array<char, chunk_size> buffer;  // NOLINT(*-member-init): filled by read
        count = ::read(pipe, buffer.data(), std::min(buffer.size(), outlet.sender.room() - 1));
        if (count > 0) outlet.begin();
        if (count > 0) outlet.sender.push({buffer.data(), static_cast<std::size_t>(count)});
    } else {
        if (!outlet.backlog) outlet.backlog = nameless_file(spool_);
        count = ::splice(pipe, nullptr, outlet.backlog.get(), &outlet.written, chunk_size,
                         SPLICE_F_NONBLOCK);
        outlet.blocked = count < 0 && errno != EAGAIN;
    }
    if (finished_ && !outlet.blocked)
        outlet.left_behind = count > 0 ? outlet.left_behind - count : 0;
    return count > 0;
}

void LogRelay::pump() {
    for (Outlet& outlet : outlets_) {
        while (take_from_pipe(outlet) && finished_) {
        }
        if (outlet.written == 0 || outlet.sender.room() == 0) continue;
        std::string bytes(outlet.sender.room(), '\0');
        const ssize_t count =
            ::pread(outlet.backlog.get(), bytes.data(), bytes.size(), outlet.read);
        bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
        outlet.sender.push(bytes);
        outlet.read += count;
        if (count > 0 && outlet.read < outlet.written) continue;
        outlet.backlog.reset();
        outlet.read = outlet.written = 0;
    }
    if (finished_ && cancelled_)
        give_up_at_ = std::min(give_up_at_, Clock::now() + patience_once_cancelled);
}

std::array<pollfd, 2> LogRelay::interests() const {
    return {pollfd{pipe_of(outlets_[0]), POLLIN}, pollfd{pipe_of(outlets_[1]), POLLIN}};
}

void LogRelay::transmit(Link& link) {
    for (Outlet& outlet : outlets_) outlet.sender.transmit(link);
}

bool LogRelay::settled() const {
    return Clock::now() >= give_up_at_ || std::ranges::all_of(outlets_, [](const Outlet& outlet) {
               return outlet.written == 0 && outlet.sender.delivered();
           });
}

}  // namespace rmgr
