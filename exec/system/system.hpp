// Thin, owning wrappers of the system calls that every part of rmgr uses.
#pragma once

#include <sys/socket.h>

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace rmgr {

class UniqueFd {
public:
    UniqueFd() = default;
    explicit UniqueFd(int fd) : fd_(fd) {}
    UniqueFd(UniqueFd&& other) noexcept : fd_(other.release()) {}
    UniqueFd& operator=(UniqueFd&& other) noexcept {
        reset(other.release());
        return *this;
    }
    UniqueFd(const UniqueFd&) = delete;
    UniqueFd& operator=(const UniqueFd&) = delete;
    ~UniqueFd() { reset(); }

    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    int release() { return std::exchange(fd_, -1); }
    // Leaves errno as it was.
    void reset(int fd = -1);

private:
    int fd_ = -1;
};

// Returns an error such as "`action`: No such file or directory".
Error system_failure(std::string_view action, int code = errno, std::string hint = {});

// On failure these leave the cause in errno.
std::optional<std::string> read_all(int fd);
std::optional<std::string> read_file(const std::string& path);
bool write_all(int fd, std::string_view bytes);

// Throws on failure, including when the file exists.
void write_new_file(const std::string& path, std::string_view content, unsigned mode);

// Like `mkdir -p`, with `mode` for each folder that it makes. Throws.
void make_directories(const std::string& path, unsigned mode);

// Creates a folder that only we can enter, in TMPDIR or else /tmp. Throws.
std::string make_temporary_folder(std::string_view prefix);
// Returns a file that is positioned at its start. Throws.
UniqueFd file_in_memory(std::string_view content);

// Creates two connected Unix sockets. Throws.
std::pair<UniqueFd, UniqueFd> socket_pair(int type = SOCK_STREAM);

// Takes the kernel's exclusive lock on `path`, for as long as the descriptor stays open.
// Without `wait`, the result is empty if another process holds it.
UniqueFd lock_file(const std::string& path, bool wait);

// Returns an environment variable of this process. An empty one counts as not set.
std::optional<std::string> variable(const char* name);
std::string host_name();
std::string random_hex(std::size_t bytes);

// This clock is monotonic, and stops while the machine sleeps.
using Clock = std::chrono::steady_clock;
WallTime wall_time();
// Returns the time since the machine booted, including the time that it slept.
Duration boot_time();

// Formats a time with strftime in the user's time zone, by default as `2026-01-31 15:00:00`.
std::string local_time(WallTime time, const char* format = "%F %T");

}  // namespace rmgr
