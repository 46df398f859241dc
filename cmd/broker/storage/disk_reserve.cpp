#include "cmd/broker/storage/disk_reserve.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <limits>

namespace rmgr {
namespace {

// More than a job can write before `retry_delay` is over.
constexpr Bytes ample_space = 2 * gib;
// Taking the reserve must not be what fills the disk.
constexpr Bytes least_space = DiskReserve::size + 256 * kib;

}  // namespace

DiskReserve::DiskReserve(const Instance& instance)
    : folder_(instance.state), path_(instance.reserve()), log_(instance.database() + "-wal") {
    if (struct stat status{}; ::stat(path_.c_str(), &status) == 0) {
        state_ = status.st_size == size ? State::held : State::given_up;
    } else if (free_space() > ample_space) {
        next_try_ = Clock::now() + retry_delay / 2;  // the first job need not wait for it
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

void DiskReserve::tend() {
    if (state_ == State::held || Clock::now() < next_try_) return;
    next_try_ = Clock::now() + retry_delay / 2;
    if (!is_given_up()) state_ = State::unavailable;
    if (free_space() < least_space) return;

    const UniqueFd file{::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
    if (file && ::fallocate(file.get(), 0, 0, size) == 0) {
        state_ = State::held;
        return;
    }
    const bool full = errno == ENOSPC || errno == EDQUOT;
    if (full && is_given_up() && ::truncate(path_.c_str(), 0) == 0) return;
    // A limit on file size, or a file system that cannot allocate: we do without.
    ::unlink(path_.c_str());
    state_ = State::unavailable;
    if (!full) next_try_ = Clock::time_point::max();
}

bool DiskReserve::give_up() {
    if (state_ != State::held) return false;
    const UniqueFd log{::open(log_.c_str(), O_WRONLY | O_CLOEXEC)};
    const off_t end = log ? ::lseek(log.get(), 0, SEEK_END) : 0;
    if (::truncate(path_.c_str(), 0) != 0) return false;
    // Half goes straight to the database's log, before whatever filled the disk can take it.
    if (log) ::fallocate(log.get(), FALLOC_FL_KEEP_SIZE, end, size / 2);
    state_ = State::given_up;
    next_try_ = Clock::now() + retry_delay / 2;
    return true;
}

}  // namespace rmgr
