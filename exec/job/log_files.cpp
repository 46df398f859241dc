#include "exec/job/log_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>

#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

constexpr std::string_view gap_opening = "\n[rmgr: ";
constexpr std::string_view gap_closing =
    " bytes of output are left out here, because the log reached its size limit]\n";
// A cut moves at most this far in order to fall between two lines.
constexpr off_t max_cut_shift = 4 * kib;

bool make_folders_for(const std::string& path, mode_t mode) {
    std::array<char, PATH_MAX> folder{};
    for (std::size_t end = path.find('/', 1); end < folder.size(); end = path.find('/', end + 1)) {
        path.copy(folder.data(), end);
        if (::mkdir(folder.data(), mode) != 0 && errno != EEXIST) return false;
    }
    return true;
}

// `mode` is for the folders. The file gets the same mode without the execute bits.
UniqueFd open_with(const std::string& path, int flags, mode_t mode) {
    flags |= O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC;
    UniqueFd file{::open(path.c_str(), flags, mode & 0666)};
    if (!file && errno == ENOENT && make_folders_for(path, mode))
        file.reset(::open(path.c_str(), flags, mode & 0666));
    return file;
}

std::string read_at(int file, off_t from, off_t count) {
    std::string bytes(static_cast<std::size_t>(count), '\0');
    const ssize_t got = ::pread(file, bytes.data(), bytes.size(), from);
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    return bytes;
}

bool copy_range(int source, off_t from, off_t end, int target) {
    while (from < end) {
        const std::string block = read_at(source, from, std::min<off_t>(end - from, mib));
        if (block.empty() || !write_all(target, block)) return false;
        from += std::ssize(block);
    }
    return true;
}

Bytes limit_on_disk(int file, off_t size, Bytes limit) {
    struct statvfs disk{};
    if (::fstatvfs(file, &disk) != 0 || disk.f_blocks == 0) return limit;
    const Bytes space = static_cast<Bytes>(disk.f_bavail * disk.f_frsize) + size;
    return std::min(limit, std::max(space / 4, mib));
}

// A log that is too long keeps everything before `head`, then `line`, then everything from `tail`.
struct Cut {
    off_t head = 0;
    std::string line;
    off_t tail = 0;
};

std::optional<Cut> plan_cut(int file, off_t size, Bytes limit) {
    std::optional<LogGap> gap = find_log_gap(file);
    if (!gap) {
        off_t head = std::min(limit / 4, mib);
        const off_t from = std::max<off_t>(head - max_cut_shift, 0);
        const std::size_t line_end = read_at(file, from, head - from).rfind('\n');
        if (line_end != std::string::npos) head = from + static_cast<off_t>(line_end);
        gap = {head, head, 0};
    }
    off_t tail = size - (limit / 2);
    if (tail < gap->end + kib) return std::nullopt;
    tail += static_cast<off_t>(read_at(file, tail, max_cut_shift).find('\n') + 1);
    return Cut{gap->start,
               fmt::format("{}{}{}", gap_opening, gap->left_out + tail - gap->end, gap_closing),
               tail};
}

// Atomically replaces `path` with what `cut` leaves of `source`. A reader sees either the old file
// or the new one, even after a crash.
UniqueFd replace_log(const std::string& path, int source, off_t size, const Cut& cut) {
    const std::string partial = path + ".partial";
    UniqueFd target = open_default_log(partial, O_TRUNC);
    if (target && copy_range(source, 0, cut.head, target.get()) &&
        write_all(target.get(), cut.line) && copy_range(source, cut.tail, size, target.get()) &&
        ::rename(partial.c_str(), path.c_str()) == 0)
        return target;
    const int code = errno;
    ::unlink(partial.c_str());
    errno = code;
    return {};
}

}  // namespace

UniqueFd open_log(const std::string& path, int flags) {
    return open_with(path, flags, 0777);
}

UniqueFd open_default_log(const std::string& path, int flags) {
    return open_with(path, O_RDWR | O_NONBLOCK | flags, 0700);
}

std::optional<LogGap> find_log_gap(std::string_view start_of_log) {
    const std::size_t closing = start_of_log.find(gap_closing);
    if (closing == std::string_view::npos) return std::nullopt;
    const std::size_t start = start_of_log.rfind(gap_opening, closing);
    if (start == std::string_view::npos) return std::nullopt;
    const auto count =
        parse_integer(start_of_log.substr(0, closing).substr(start + gap_opening.size()));
    if (!count) return std::nullopt;
    return LogGap{static_cast<off_t>(start), static_cast<off_t>(closing + gap_closing.size()),
                  *count};
}

std::optional<LogGap> find_log_gap(int file) {
    return find_log_gap(read_at(file, 0, log_gap_reach));
}

bool limit_log(UniqueFd& file, const std::string& path, Bytes added, Bytes limit) {
    if (limit == 0) return false;
    const off_t size = ::lseek(file.get(), 0, SEEK_CUR);
    // Free space is checked only once per MiB, because that is a round trip on a network file
    // system.
    if (size / mib != (size - added) / mib) limit = limit_on_disk(file.get(), size, limit);
    const auto cut = size > limit ? plan_cut(file.get(), size, limit) : std::nullopt;
    UniqueFd shorter = cut ? replace_log(path, file.get(), size, *cut) : UniqueFd{};
    if (!shorter) return false;
    file = std::move(shorter);
    return true;
}

bool keep_earlier_log(const std::string& log, const std::string& copy, Bytes limit) {
    if (path_exists(copy)) return true;
    struct stat status{};
    UniqueFd source;
    if (::stat(log.c_str(), &status) == 0 && S_ISREG(status.st_mode))
        source.reset(::open(log.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    const off_t size = source ? status.st_size : 0;
    if (limit > 0) {
        const UniqueFd folder{::open(parent_of(parent_of(copy)).c_str(), O_PATH | O_CLOEXEC)};
        limit = limit_on_disk(folder.get(), 0, limit);
    }
    const auto cut = limit > 0 && size > limit ? plan_cut(source.get(), size, limit) : std::nullopt;
    return static_cast<bool>(replace_log(copy, source.get(), size, cut.value_or(Cut{})));
}

}  // namespace rmgr
