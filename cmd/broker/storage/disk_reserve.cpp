#include "cmd/broker/storage/disk_reserve.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <limits>

namespace rmgr {
namespace {

// This is shorter than the control plane's delay between inspections, so each of those tries.
constexpr Duration retry_delay = std::chrono::milliseconds{100};
// This is more than a job can write before the reserve is allocated.
constexpr Bytes ample_space = 2 * gib;
// Allocating the reserve must not be what fills the disk.
constexpr Bytes min_space = DiskReserve::size + 256 * kib;

}  // namespace

DiskReserve::DiskReserve(const Instance& instance)
    : folder_(instance.state), path_(instance.reserve()), log_(instance.database() + "-wal") {
    if (struct stat status{}; ::stat(path_.c_str(), &status) == 0) {
        state_ = status.st_size == size ? State::held : State::released;
    } else if (free_space() > ample_space) {
        next_try_ = Clock::now() + retry_delay;  // The first job need not wait for the reserve.
    }
}

Bytes DiskReserve::free_space() const {
    struct statfs disk{};
    if (::statfs(folder_.c_str(), &disk) != 0 || disk.f_blocks == 0) {
        return std::numeric_limits<Bytes>::max();
    }
    // Root may also use the blocks that are kept from others.
    return static_cast<Bytes>(::geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_bsize;
}

void DiskReserve::try_allocate() {
    if (state_ == State::held || Clock::now() < next_try_) return;
    next_try_ = Clock::now() + retry_delay;
    if (!is_released()) state_ = State::unavailable;
    if (free_space() < min_space) return;

    const UniqueFd file{::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
    if (file && ::fallocate(file.get(), 0, 0, size) == 0) {
        state_ = State::held;
        return;
    }
    const bool full = errno == ENOSPC || errno == EDQUOT;
    if (full && is_released() && ::truncate(path_.c_str(), 0) == 0) return;
    // With a limit on file size, or a file system that cannot allocate, the broker works without a
    // reserve.
    ::unlink(path_.c_str());
    state_ = State::unavailable;
    if (!full) next_try_ = Clock::time_point::max();
}

bool DiskReserve::release() {
    if (state_ != State::held) return false;
    const UniqueFd log{::open(log_.c_str(), O_WRONLY | O_CLOEXEC)};
    const off_t end = log ? ::lseek(log.get(), 0, SEEK_END) : 0;
    if (::truncate(path_.c_str(), 0) != 0) return false;
    // Half of the space goes straight to the write-ahead log, before whatever filled the disk can
    // take it.
    if (log) ::fallocate(log.get(), FALLOC_FL_KEEP_SIZE, end, size / 2);
    state_ = State::released;
    next_try_ = Clock::now() + retry_delay;
    return true;
}

}  // namespace rmgr
