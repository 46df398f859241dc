#include "cmd/node/transfer/transfer_agent.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>

#include "cmd/node/transfer/archive.hpp"
#include "cmd/node/transfer/remote_log.hpp"
#include "cmd/node/transfer/staging.hpp"
#include "core/base/text.hpp"
#include "exec/job/log_files.hpp"
#include "exec/process/children.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

using message::RoutePurpose;

constexpr int idle_ms = 5000;
constexpr int retry_ms = 500;
constexpr std::size_t max_logs_tracked = 100'000;

void read_log(RoutedConnection& connection, const std::string& path) {
    for (;;) {
        const auto request = connection.receive().as<LogRead>();
        const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
        if (const int code = errno; !file && code != ENOENT)
            throw system_failure("cannot read the log " + printable(path), code);
        struct stat status{};
        ::fstat(file.get(), &status);
        std::string bytes(static_cast<std::size_t>(std::clamp<Bytes>(request.count, 0, mib)), '\0');
        bytes.resize(static_cast<std::size_t>(
            std::max<ssize_t>(::pread(file.get(), bytes.data(), bytes.size(), request.from), 0)));
        connection.send(LogPiece{status.st_size}, bytes);
    }
}

void serve_call(const Instance& instance, const message::IncomingRoute& call) {
    ::umask(022);  // applies to the folders that are created for fetched files
    RoutedConnection connection = RoutedConnection::accept(instance, call.route);
    try {
        if (call.request.purpose == RoutePurpose::send)
            send_files(connection, call.transfer_list.send);
        if (call.request.purpose == RoutePurpose::fetch)
            receive_files(connection, call.transfer_list, true);
        if (call.request.purpose == RoutePurpose::read_log)
            read_log(connection, call.request.topic);
    } catch (const Error& error) {
        connection.fail(error);
    }
}

UniqueFd open_returned_log(const message::LogData& log, bool empties) {
    ::umask(077);
    if (empties && log.earlier && !keep_earlier_log(log.path, *log.earlier, log.limit)) {
        if (const int code = errno; is_shortage(code))
            throw_failure("cannot write the log " + printable(*log.earlier), code);
    }
    if (!log.is_default) ::umask(static_cast<mode_t>(log.umask));
    const int flags = empties ? O_TRUNC : 0;
    UniqueFd file = log.is_default ? open_default_log(log.path, flags)
                                   : open_log(log.path, O_WRONLY | O_NONBLOCK | flags);
    if (const int code = errno; !file)
        throw_failure("cannot write the log " + printable(log.path), code);
    return file;
}

// Returns how much of the job's output has reached the file, including any that was cut out later.
std::int64_t bytes_taken_by(const UniqueFd& file) {
    return ::lseek(file.get(), 0, SEEK_END) + find_log_gap(file.get()).value_or(LogGap{}).shift();
}

class LogWriter {
public:
    void take(message::LogData log, std::string_view bytes) {
        auto& queue = waiting_[{log.data.key, log.data.channel}];
        // The sender has rewound to the last acknowledged offset, so later pieces will come again.
        while (!queue.empty() && queue.back().log.data.offset >= log.data.offset) queue.pop_back();
        queue.push_back({std::move(log), std::string{bytes}});
    }

    // A log whose disk is full waits without delaying the others. The job's machine keeps the bytes
    // that have not been acknowledged.
    void write(Link& link) {
        for (auto entry = waiting_.begin(); entry != waiting_.end();) {
            auto& queue = entry->second;
            while (!queue.empty() && deliver(queue.front(), link)) queue.pop_front();
            entry = queue.empty() ? waiting_.erase(entry) : std::next(entry);
        }
    }

    [[nodiscard]] bool is_full() const { return reached_.size() >= max_logs_tracked; }
    [[nodiscard]] bool is_waiting() const { return !waiting_.empty(); }

private:
    using LogId = std::pair<AttemptKey, Channel>;

    struct Piece {
        message::LogData log;
        std::string bytes;
    };

    bool deliver(const Piece& piece, Link& link) {
        const StreamData& data = piece.log.data;
        // An earlier piece was lost in transit. The sender's next rewind brings both pieces again.
        const auto known = reached_.find({data.key, data.channel});
        if (!data.first && (known == reached_.end() || data.offset > known->second)) return true;
        message::LogWritten reply{{data.key, data.channel, data.offset + std::ssize(piece.bytes)}};
        try {
            append(piece.log, piece.bytes);
        } catch (const Shortage&) {
            return false;
        } catch (const Error& error) {
            reply = {reply.ack, error.line()};
        }
        link.send(reply);
        return true;
    }

    // Bytes arrive twice if their acknowledgement was lost, so those already written are skipped.
    void append(const message::LogData& log, std::string_view bytes) {
        const auto id = std::pair{log.data.key, log.data.channel};
        const bool is_new = !reached_.contains(id);
        UniqueFd file = open_returned_log(log, is_new && log.data.offset == 0 && !log.continues);
        std::int64_t& reached = reached_[id];
        if (is_new)
            reached = log.continues || log.is_fresh ? std::max<std::int64_t>(log.data.offset, 1)
                                                    : bytes_taken_by(file) + 1;
        reached = std::max(reached, log.data.offset);
        bytes.remove_prefix(
            std::min(static_cast<std::size_t>(reached - log.data.offset), bytes.size()));
        while (!bytes.empty()) {
            const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
            if (const int code = errno; count < 0)
                throw_failure("cannot write the log " + printable(log.path), code);
            bytes.remove_prefix(static_cast<std::size_t>(count));
            reached += count;
            if (log.is_default) limit_log(file, log.path, count, log.limit);
        }
    }

    std::map<LogId, std::deque<Piece>> waiting_;
    std::map<LogId, std::int64_t> reached_;
};

bool has_children() {
    pid_t ended = 1;
    while (ended > 0) ended = ::waitpid(-1, nullptr, WNOHANG);
    return ended == 0;
}

}  // namespace

// No failure is handled here, because the broker starts another transfer agent when one is needed.
int transfer_agent_main(std::span<const std::string> arguments) {
    set_process_name("rmgr-transfer");
    if (!arguments.empty()) return stage_files(arguments.front(), arguments.subspan(1));
    const Instance instance = job_instance();
    Client client = Client::for_running_job(instance);
    client.call(message::RegisterEndpoint{});
    LogWriter logs;
    for (Link& link = client.link();;) {
        while (const auto frame = client.next()) {
            if (frame->is<message::LogData>())
                logs.take(frame->as<message::LogData>(), frame->payload());
            if (frame->is<message::IncomingRoute>())
                in_child([&] { serve_call(instance, frame->as<message::IncomingRoute>()); });
        }
        logs.write(link);
        link.flush();
        pollfd ready = link.interest();
        const bool idle =
            ::poll(&ready, 1, logs.is_waiting() ? retry_ms : idle_ms) == 0 && !logs.is_waiting();
        if ((!has_children() && idle) || logs.is_full() || !link.fill()) return 0;
    }
}

}  // namespace rmgr
