#include "cmd/cli/jobs/log_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/output/print.hpp"
#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr::cli {
namespace {

constexpr off_t block_size = 64 * kib;
constexpr std::size_t compared_bytes = 256;

Error unreadable(const std::string& path, int code) {
    return system_failure("cannot read the log " + printable(path), code);
}

}  // namespace

LogFile::LogFile(std::string path, bool is_default)
    : path_(std::move(path)), is_default_(is_default) {
    struct stat status{};
    if (::stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
        throw Error{ErrorKind::refused, fmt::format("{} is not a regular file", printable(path_)),
                    "output sent there cannot be read back"};
    }
    reopen();
    if (!file_ && (!is_default || errno != ENOENT)) throw unreadable(path_, errno);
}

LogFile::LogFile(const Instance& instance, JobId job, std::string path)
    : path_(std::move(path)),
      is_default_(false),
      remote_(std::make_unique<RemoteLog>(instance, job, path_)) {}

off_t LogFile::size() const {
    if (remote_) return remote_->size();
    if (!file_) return 0;
    struct stat status{};
    if (::fstat(file_.get(), &status) != 0) throw unreadable(path_, errno);
    if (!is_default_ || offset_ > 0 || status.st_size == 0) return status.st_size;
    // An empty default log is taken from its task, so later output in that file is another task's.
    struct stat named{};
    const bool ours = ::stat(path_.c_str(), &named) == 0 && named.st_ino == status.st_ino;
    return ours ? status.st_size : 0;
}

std::string LogFile::read(off_t from, off_t count) const {
    if (count == 0) return {};
    if (remote_) return remote_->read(from, count);
    std::string bytes(static_cast<std::size_t>(count), '\0');
    const ssize_t got = ::pread(file_.get(), bytes.data(), bytes.size(), from);
    if (got < 0) throw unreadable(path_, errno);
    bytes.resize(static_cast<std::size_t>(got));
    return bytes;
}

void LogFile::skip_to_last_lines(std::int64_t count) {
    offset_ = size();
    if (count == 0) return;
    // The final byte belongs to the last line, whether or not it is a newline.
    for (off_t end = offset_ - 1; end > 0; end -= block_size) {
        const off_t start = std::max<off_t>(end - block_size, 0);
        const std::string block = read(start, end - start);
        for (auto byte = block.rbegin(); byte != block.rend(); ++byte) {
            if (*byte != '\n' || --count > 0) continue;
            offset_ = start + (block.rend() - byte);
            return;
        }
    }
    offset_ = 0;
}

void LogFile::print_new() {
    // The log of a job on another machine is created only when its first bytes arrive.
    if (!file_ && !remote_) reopen();
    // A log that was cut is a new file, and the old one has stopped growing.
    const bool replaced = was_replaced();
    print_to_end();
    if (!replaced) return;
    reopen();
    find_place();
    print_to_end();
}

void LogFile::reopen() {
    file_.reset(::open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

bool LogFile::was_replaced() const {
    struct stat own{};
    struct stat named{};
    return is_default_ && ::fstat(file_.get(), &own) == 0 && ::stat(path_.c_str(), &named) == 0 &&
           own.st_ino != named.st_ino;
}

void LogFile::print_to_end() {
    if (last_read_.empty()) find_place();
    // The loop stops at the current end, or a job that writes fast could keep it running forever.
    for (off_t left = std::max<off_t>(size() - offset_, 0);;) {
        // Each read repeats the end of the last one, to check that the file is still the same.
        const off_t known = std::ssize(last_read_);
        const std::string block = read(offset_ - known, known + std::min(block_size, left));
        const bool moved = move_to_copy();
        if (moved || !block.starts_with(last_read_)) {
            if (!moved) find_place();
            left = std::max<off_t>(size() - offset_, 0);
            continue;
        }
        const std::string_view fresh = std::string_view{block}.substr(last_read_.size());
        if (fresh.empty()) return;
        if (!heading_.empty()) print(std::exchange(heading_, {}));
        print(fresh);
        offset_ += std::ssize(fresh);
        left -= std::ssize(fresh);
        last_read_ = block.substr(block.size() - std::min(block.size(), compared_bytes));
    }
}

std::optional<LogGap> LogFile::find_gap() const {
    // Another machine sends at most a MiB at a time.
    std::string start = read(0, mib);
    if (std::ssize(start) == mib) start += read(mib, log_gap_reach - mib);
    return find_log_gap(start);
}

// The copy is complete before the file is emptied. So as long as there is no copy, the file still
// holds this attempt's output.
bool LogFile::move_to_copy() {
    if (copy_.empty() || !path_exists(copy_)) return false;
    path_ = std::exchange(copy_, {});
    reopen();
    return true;
}

// Finds the read position again if the file was emptied, or its middle was cut out, since the last
// read.
void LogFile::find_place() {
    const off_t end = size();
    const LogGap gap = (end > 0 ? find_gap() : std::nullopt).value_or(LogGap{});
    const LogGap before = std::exchange(gap_, gap);
    if (last_read_.empty()) {
        if (offset_ < gap.end) missed_ = gap.left_out;
        offset_ = std::min(offset_, end);
    } else if (gap.left_out <= before.left_out) {
        offset_ = 0;
    } else if (const off_t place = offset_ + before.shift() - gap.shift(); place >= gap.end) {
        offset_ = place;
    } else {
        missed_ += std::min(gap.end - place, gap.left_out);
        offset_ = std::min(offset_, gap.start);
    }
    const off_t known = std::min<off_t>(offset_, compared_bytes);
    last_read_ = read(offset_ - known, known);
    offset_ += std::ssize(last_read_) - known;
}

bool LogFile::changed_after(WallTime time) const {
    struct stat status{};
    if (!file_ || ::fstat(file_.get(), &status) != 0) return false;
    const auto changed = std::chrono::seconds{status.st_mtim.tv_sec} +
                         std::chrono::nanoseconds{status.st_mtim.tv_nsec};
    return std::chrono::floor<WallTime::duration>(changed) > time.time_since_epoch();
}

std::string LogFile::last_bytes(off_t count) const {
    const off_t end = size();
    return end == 0 ? "" : read(std::max<off_t>(end - count, 0), count);
}

Error log_is_private(const JobRecord& job) {
    return {ErrorKind::refused,
            fmt::format("you may not see the output of job {}, which belongs to {}",
                        job.id.value_or(0), printable(job.user)),
            "ask its owner"};
}

Error log_was_not_kept(const JobRecord& job) {
    return {ErrorKind::refused, subject_of(job) + " has no log",
            "'rmgr run' prints a job's output, and keeps a log only with -o"};
}

}  // namespace rmgr::cli
