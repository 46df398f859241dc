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

#include "core/text.hpp"
#include "exec/kernel_files.hpp"

namespace rmgr {
namespace {

constexpr std::string_view gap_opening = "\n[rmgr: ";
constexpr std::string_view gap_closing =
    " bytes of output are left out here, because the log reached its size limit]\n";
// A cut moves this far at most to fall between two lines.
constexpr off_t longest_line = 4 * kib;

bool make_folders_for(const std::string& path) {
    std::array<char, PATH_MAX> folder{};
    for (std::size_t end = path.find('/', 1); end < folder.size(); end = path.find('/', end + 1)) {
        path.copy(folder.data(), end);
        if (::mkdir(folder.data(), 0777) != 0 && errno != EEXIST) return false;
    }
    return true;
}

std::string read_at(int file, off_t from, off_t count) {
    std::string bytes(static_cast<std::size_t>(count), '\0');
    const ssize_t got = ::pread(file, bytes.data(), bytes.size(), from);
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    return bytes;
}

// Appends a range of `source` at the position of `target`, which may be earlier in the same file.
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

// What stays of a log that is too long: all before `head`, a line that says so, and all from
// `tail`.
struct Cut {
    off_t head = 0;
    std::string line;
    off_t tail = 0;
};

std::optional<Cut> plan_cut(int file, off_t size, Bytes limit) {
    std::optional<LogGap> gap = find_log_gap(file);
    if (!gap) {
        off_t head = std::min(limit / 4, mib);
        const off_t from = std::max<off_t>(head - longest_line, 0);
        const std::size_t line_end = read_at(file, from, head - from).rfind('\n');
        if (line_end != std::string::npos) head = from + static_cast<off_t>(line_end);
        gap = {head, head, 0};
    }
    off_t tail = size - (limit / 2);
    if (tail < gap->end + kib) return std::nullopt;
    tail += static_cast<off_t>(read_at(file, tail, longest_line).find('\n') + 1);
    return Cut{gap->start,
               fmt::format("{}{}{}", gap_opening, gap->left_out + tail - gap->end, gap_closing),
               tail};
}

}  // namespace

UniqueFd open_log(const std::string& path, int flags) {
    flags |= O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC;
    UniqueFd file{::open(path.c_str(), flags, 0666)};
    if (!file && errno == ENOENT && make_folders_for(path))
        file.reset(::open(path.c_str(), flags, 0666));
    return file;
}

UniqueFd open_default_log(const std::string& path, int flags) {
    const mode_t mask = ::umask(077);
    UniqueFd file = open_log(path, O_RDWR | O_NONBLOCK | flags);
    ::umask(mask);
    return file;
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

bool limit_log(int file, Bytes added, Bytes limit) {
    if (limit == 0) return false;
    const off_t size = ::lseek(file, 0, SEEK_CUR);
    // On a network file system each look at the free space is a round trip.
    if (size / mib != (size - added) / mib) limit = limit_on_disk(file, size, limit);
    const auto cut = size > limit ? plan_cut(file, size, limit) : std::nullopt;
    if (!cut) return false;
    // The log is changed in place, so that a reader which has it open goes on reading the log.
    const int flags = ::fcntl(file, F_GETFL);
    ::fcntl(file, F_SETFL, flags & ~O_APPEND);
    ::lseek(file, cut->head, SEEK_SET);
    const bool done = write_all(file, cut->line) && copy_range(file, cut->tail, size, file) &&
                      ::ftruncate(file, ::lseek(file, 0, SEEK_CUR)) == 0;
    ::fcntl(file, F_SETFL, flags);
    return done;
}

bool keep_earlier_log(const std::string& log, const std::string& copy, Bytes limit) {
    if (path_exists(copy)) return true;
    const std::string partial = copy + ".partial";
    const UniqueFd target = open_default_log(partial, O_TRUNC);
    if (!target) return false;
    struct stat status{};
    UniqueFd source;
    if (::stat(log.c_str(), &status) == 0 && S_ISREG(status.st_mode))
        source.reset(::open(log.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    const off_t size = source ? status.st_size : 0;
    limit = limit > 0 ? limit_on_disk(target.get(), 0, limit) : size;
    const Cut cut =
        (size > limit ? plan_cut(source.get(), size, limit) : std::nullopt).value_or(Cut{});
    if (copy_range(source.get(), 0, cut.head, target.get()) && write_all(target.get(), cut.line) &&
        copy_range(source.get(), cut.tail, size, target.get()) &&
        ::rename(partial.c_str(), copy.c_str()) == 0)
        return true;
    const int code = errno;
    ::unlink(partial.c_str());
    errno = code;
    return false;
}

}  // namespace rmgr
