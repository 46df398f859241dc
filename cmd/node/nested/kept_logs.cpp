#include "cmd/node/nested/kept_logs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cmd/io/notice.hpp"
#include "core/base/text.hpp"
#include "core/config/history_limits.hpp"
#include "exec/job/cleanup.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

namespace fs = std::filesystem;

constexpr Duration max_age = std::chrono::days{30};
// Each folder counts as at least this large, which also limits their number.
constexpr Bytes min_size = 5 * mib;
// This file is locked while the instance runs, and afterwards holds the size of the logs.
constexpr const char* size_file = "/.size";

// The name has a dot, so it cannot be a host's state folder. /var/tmp is for a batch job that
// cannot write to its home.
std::string parent_folder() {
    try {
        const Instance home{state_home() + "/rmgr/instance.logs"};
        prepare_state(home);
        if (::access(home.state.c_str(), W_OK) == 0) return home.state;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is a second choice
    }
    const Instance fallback{fmt::format("/var/tmp/rmgr-instance.logs-{}", ::geteuid())};
    prepare_state(fallback);
    return fallback.state;
}

// The size is measured once, and afterwards read from the size file.
Bytes size_of(const std::string& folder) {
    if (const auto known = number_in_file(folder + size_file)) return *known;
    Bytes size = 0;
    std::error_code failure;
    for (fs::recursive_directory_iterator file{folder, failure}, end; !failure && file != end;
         file.increment(failure)) {
        std::error_code no_file;
        if (const auto bytes = file->file_size(no_file); !no_file)
            size += static_cast<Bytes>(bytes);
    }
    try_write(folder + size_file, std::to_string(size));
    return size;
}

// Returns no descriptor if the folder's instance still runs, or if the file system has no locks.
UniqueFd lock_folder(const std::string& folder) try {
    return lock_file(folder + size_file, false);
} catch (const Error&) {
    return {};
}

void remove_old_folders(const std::string& parent) {
    constexpr HistoryLimits limits;
    std::vector<std::string> names = subfolders_of(parent);
    std::ranges::sort(names, std::greater{});
    Bytes total = 0;
    for (const std::string& name : names) {
        const std::string folder = fmt::format("{}/{}", parent, name);
        const bool has_ended = number_in_file(folder + size_file) || lock_folder(folder);
        if (!has_ended) continue;
        total += std::max(size_of(folder), min_size);
        std::error_code failure;
        const auto ended_at = fs::last_write_time(folder + size_file, failure);
        if (failure) continue;
        const auto age = fs::file_time_type::clock::now() - ended_at;
        if (age > max_age || (total > limits.max_logs && age > limits.min_age)) remove_tree(folder);
    }
}

}  // namespace

KeptLogs::KeptLogs(const Instance& instance) {
    const PrivateFiles private_files;
    const std::string name = local_time(wall_time(), "%F-%H%M%S-") + random_hex(3);
    const std::string parent = parent_folder();
    // The folder is locked before it is moved to where another instance can see it.
    const std::string temporary = fmt::format("{}.{}", parent, name);
    folder_ = fmt::format("{}/{}", parent, name);
    make_directories(temporary, 0700);
    lock_ = lock_folder(temporary);
    if (::rename(temporary.c_str(), folder_.c_str()) != 0 ||
        ::symlink(folder_.c_str(), instance.logs().c_str()) != 0)
        throw system_failure("cannot create " + printable(folder_));
}

void KeptLogs::finish() {
    if (size_of(folder_) == 0) {
        lock_.reset();
        remove_tree(folder_);
        return;
    }
    note(fmt::format("the logs of this instance's jobs are in {}", printable(folder_)));
    remove_old_folders(parent_of(folder_));
}

}  // namespace rmgr
