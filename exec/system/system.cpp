#include "exec/system/system.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "core/base/text.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {

void UniqueFd::reset(int fd) {
    const int saved = errno;
    if (fd_ >= 0) ::close(fd_);
    fd_ = fd;
    errno = saved;
}

Error system_failure(std::string_view action, int code, std::string hint) {
    if (hint.empty() && (code == ENOSPC || code == EDQUOT)) hint = "free some space on that disk";
    return {ErrorKind::system, fmt::format("{}: {}", action, ::strerrordesc_np(code)),
            std::move(hint)};
}

std::optional<std::string> read_all(int fd) {
    std::string content;
    std::array<char, 8192> buffer;  // NOLINT(*-member-init): filled by read
    for (;;) {
        const ssize_t count = ::read(fd, buffer.data(), buffer.size());
        if (count == 0) return content;
        if (count > 0) {
            content.append(buffer.data(), static_cast<std::size_t>(count));
        } else if (errno != EINTR) {
            return std::nullopt;
        }
    }
}

std::optional<std::string> read_file(const std::string& path) {
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    return file ? read_all(file.get()) : std::nullopt;
}

bool write_all(int fd, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(fd, bytes.data(), bytes.size());
        if (count >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno == EAGAIN) {
            pollfd writable{.fd = fd, .events = POLLOUT};
            ::poll(&writable, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

void write_new_file(const std::string& path, std::string_view content, unsigned mode) {
    const UniqueFd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)};
    if (file && write_all(file.get(), content)) return;
    const int code = errno;
    throw system_failure("cannot write " + printable(path), code);
}

void make_directories(const std::string& path, unsigned mode) {
    const auto made = [&](const std::string& folder) {
        return ::mkdir(folder.c_str(), mode) == 0 || errno == EEXIST;
    };
    if (made(path)) return;
    bool ok = errno == ENOENT;
    for (std::size_t end = 0; ok && end != std::string::npos;) {
        end = path.find('/', end + 1);
        ok = made(path.substr(0, end));
    }
    if (ok) return;
    const int code = errno;
    throw system_failure("cannot create the folder " + printable(path), code);
}

std::string make_temporary_folder(std::string_view prefix) {
    const std::string given = variable("TMPDIR").value_or("");
    const std::string above = given.starts_with('/') ? given : "/tmp";
    std::string path = above + '/' + std::string{prefix} + "XXXXXX";
    if (::mkdtemp(path.data()) != nullptr) return path;
    const int code = errno;
    throw system_failure("cannot create a folder in " + printable(above), code,
                         "set TMPDIR to one that you can write in");
}

UniqueFd file_in_memory(std::string_view content) {
    UniqueFd file{::memfd_create("rmgr", MFD_CLOEXEC)};
    if (!file || !write_all(file.get(), content))
        throw system_failure("cannot create a file in memory");
    ::lseek(file.get(), 0, SEEK_SET);
    return file;
}

UniqueFd lock_file(const std::string& path, bool wait) {
    UniqueFd file{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    while (file) {
        if (::flock(file.get(), LOCK_EX | (wait ? 0 : LOCK_NB)) == 0) return file;
        if (errno == EWOULDBLOCK) return {};
        if (errno != EINTR) break;
    }
    const int code = errno;
    throw system_failure("cannot lock " + printable(path), code);
}

std::optional<std::string> variable(const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): only the main thread
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
}

std::string host_name() {
    utsname system{};
    ::uname(&system);
    const std::string_view name{&system.nodename[0]};
    return std::string{name.substr(0, name.find('.'))};
}

std::string random_hex(std::size_t bytes) {
    std::string raw(bytes, '\0');
    if (::getentropy(raw.data(), raw.size()) != 0) throw system_failure("cannot get random bytes");
    std::string hex;
    for (const char byte : raw) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return hex;
}

WallTime wall_time() {
    return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

std::string local_time(WallTime time, const char* format) {
    const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
    std::tm parts{};
    ::localtime_r(&seconds, &parts);
    std::array<char, 64> text{};
    return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

std::pair<UniqueFd, UniqueFd> socket_pair(int type) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw_failure("cannot create a socket", errno);
    }
    return {UniqueFd{ends[0]}, UniqueFd{ends[1]}};
}

Duration boot_time() {
    timespec now{};
    ::clock_gettime(CLOCK_BOOTTIME, &now);
    return std::chrono::seconds{now.tv_sec} + Duration{now.tv_nsec / 1000};
}

}  // namespace rmgr
