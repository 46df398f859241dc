#include "exec/job/log_pipes.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/launch/script.hpp"
#include "exec/job/log_files.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/polling.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {
namespace {

// This is a pipe's default capacity, so a line that was written in one call stays whole.
constexpr int chunk_size = 64 * kib;

Error unwritable(const std::string& path, int code, std::string hint = {}) {
    return system_failure("cannot write the log " + printable(path), code, std::move(hint));
}

// On a shared instance a job must not hold its booking while it waits for its owner's disk.
void keep_earlier_logs(const Launch& launch) {
    for (const auto& [log, copy] : {std::pair{&launch.output, &launch.earlier.output},
                                    std::pair{&launch.error, &launch.earlier.error}}) {
        if (!*log || !*copy || keep_earlier_log(**log, **copy, launch.log_limit)) continue;
        if (const int code = errno; is_shortage(code) && !launch.run_as)
            throw Shortage{unwritable(**copy, code)};
    }
}

// If the job cannot start, its log must not be emptied and its missing folders must not be created.
bool may_start(const Launch& launch) {
    return ::access(launch.cwd.c_str(), X_OK) == 0 &&
           (!launch.input || ::access(launch.input->c_str(), R_OK) == 0);
}

bool mentions(const Launch& launch, std::string_view word) {
    const auto in_script = [&](std::string_view entry) {
        return is_script_variable(entry) && has_word(entry.substr(entry.find('=') + 1), word);
    };
    return std::ranges::any_of(launch.command,
                               [&](const std::string& part) { return has_word(part, word); }) ||
           std::ranges::any_of(launch.context.environment, in_script);
}

// A job that reads its own log, or appends to it by name, must find its last line there already, so
// it gets the file itself. So does a job written for another system, as it would there.
bool is_piped(const Launch& launch, const std::string& path) {
    return (launch.native && !mentions(launch, last_name_of(path))) ||
           mentions(launch, "/dev/stderr") || mentions(launch, "/dev/stdout");
}

UniqueFd open_named_log(const Launch& launch, const std::string& path) {
    struct stat status{};
    if (!is_piped(launch, path) || !may_start(launch) ||
        (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)))
        return {};
    const mode_t mask = ::umask(static_cast<mode_t>(launch.context.umask));
    UniqueFd file = open_log(path, O_WRONLY | O_NONBLOCK | (launch.continues_log ? 0 : O_TRUNC));
    ::umask(mask);
    return file;
}

}  // namespace

LogPipes::LogPipes(const Launch& launch, StandardStreams& streams)
    : limit_(launch.log_limit), waits_(!launch.run_as) {
    keep_earlier_logs(launch);
    if (launch.output) open(logs_[0], launch, *launch.output, launch.discard_empty_log);
    if (launch.error && launch.error != launch.output) open(logs_[1], launch, *launch.error, false);
    for (std::size_t index = 0; index < logs_.size(); ++index) {
        if (!logs_.at(index).file) continue;
        streams.descriptors.at(index + 1) = logs_.at(index).pipe.theirs.get();
        streams.is_log.at(index + 1) = true;
    }
}

void LogPipes::open(Log& log, const Launch& launch, const std::string& path, bool is_default) {
    log.file = is_default ? open_default_log(path, launch.continues_log ? 0 : O_TRUNC)
                          : open_named_log(launch, path);
    if (const int code = errno; !log.file && is_default) {
        // rmgr is responsible for the state folder, so the job waits until that can be written.
        if (!launch.run_as) throw Shortage{unwritable(path, code)};
        throw unwritable(path, code, "default logs go in your home; name another file with -o");
    }
    if (!log.file) return;
    log.path = path;
    log.is_default = is_default;
    log.pipe = make_pipe(false);
}

std::array<pollfd, 2> LogPipes::poll_fds() const {
    const auto interest = [](const Log& log) {
        return pollfd{log.unwritten.empty() ? log.pipe.ours.get() : -1, POLLIN};
    };
    return {interest(logs_[0]), interest(logs_[1])};
}

bool LogPipes::copy(Log& log) {
    if (!log.file) return true;
    if (log.unwritten.empty()) {
        std::array<char, chunk_size> buffer;  // NOLINT(*-member-init): filled by read
        const ssize_t count = ::read(log.pipe.ours.get(), buffer.data(), buffer.size());
        if (log.left) log.left = count > 0 ? *log.left - static_cast<int>(count) : 0;
        if (count > 0) log.unwritten.assign(buffer.data(), static_cast<std::size_t>(count));
    }
    while (!log.unwritten.empty()) {
        const ssize_t count = ::write(log.file.get(), log.unwritten.data(), log.unwritten.size());
        if (count < 0) {
            log.problem = unwritable(log.path, errno).line();
            if (log.is_default && waits_) return false;
            if (log.is_default) {
                log.unwritten.clear();
                return true;
            }
            // The job's next write fails, as it would have on the file itself.
            log = {.problem = std::move(log.problem)};
            return true;
        }
        if (waits_) log.problem.reset();
        log.unwritten.erase(0, static_cast<std::size_t>(count));
        if (log.is_default && limit_log(log.file, log.path, count, limit_)) cut_ = true;
    }
    return true;
}

bool LogPipes::copy() {
    const bool output = copy(logs_[0]);
    return copy(logs_[1]) && output;
}

void LogPipes::copy_until(int stop, const std::function<void()>& on_progress) {
    for (bool flows = true;;) {
        const auto [output, error] = poll_fds();
        std::array sources{pollfd{stop, POLLIN}, output, error};
        poll_until(sources, flows ? Deadline{} : Clock::now() + retry_interval);
        if (sources.front().revents != 0) return;
        flows = copy();
        if (on_progress) on_progress();
    }
}

bool LogPipes::drain() {
    for (Log& log : logs_) {
        if (!log.file) continue;
        // A process that has escaped from the job could go on writing for ever.
        if (!log.left) ::ioctl(log.pipe.ours.get(), FIONREAD, &log.left.emplace());
        while (log.left > 0 || !log.unwritten.empty()) {
            if (!copy(log)) return false;
        }
        // A network file system reports some failures only now.
        if (log.file && ::close(log.file.release()) != 0)
            log.problem = unwritable(log.path, errno).line();
    }
    return true;
}

LogReport LogPipes::report() const {
    return {logs_[0].problem ? logs_[0].problem : logs_[1].problem, cut_};
}

void discard_empty_log(const Launch& launch) {
    if (!launch.discard_empty_log || !launch.output) return;
    struct stat status{};
    if (::stat(launch.output->c_str(), &status) == 0 && status.st_size == 0)
        ::unlink(launch.output->c_str());
}

}  // namespace rmgr
