#include "exec/job/cleanup.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/location.hpp"
#include "core/launch/transfer_list.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

namespace fs = std::filesystem;

// Some tools, such as Go's module cache, create folders that their owner cannot write.
void make_writable(const fs::path& top) {
    std::error_code ignored;
    const auto open = [&](const fs::path& path) {
        if (fs::is_directory(fs::symlink_status(path, ignored)))
            fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, ignored);
    };
    open(top);
    for (fs::recursive_directory_iterator entry{top, fs::directory_options::skip_permission_denied,
                                                ignored};
         entry != fs::recursive_directory_iterator{}; entry.increment(ignored)) {
        open(entry->path());
    }
}

bool remove_job_folder(const std::string& path) {
    const fs::path links = fs::path{path} / outside_files_folder;
    for (const std::string& name : entries_of(links)) {
        std::error_code ignored;
        const std::string file = fs::read_symlink(links / name, ignored);
        if (last_name_of(file).starts_with(own_file_prefix)) ::unlink(file.c_str());
    }
    return remove_tree(path);
}

// The owner is checked because anybody can create a name with this prefix in a folder such as /tmp.
bool remove_own_starting_with(const std::string& prefix) {
    const std::string folder = parent_of(prefix) + '/';
    bool all = true;
    for (const std::string& name : entries_of(folder)) {
        const std::string path = folder + name;
        struct stat status{};
        if (path.starts_with(prefix) && ::lstat(path.c_str(), &status) == 0 &&
            status.st_uid == ::geteuid()) {
            all = remove_job_folder(path) && all;
        }
    }
    return all;
}

// A round ends early if another process removes an entry first. That happens when a nested
// instance's folder and the TMPDIR around it are removed at the same time.
bool remove_all(const std::string& path) {
    constexpr int max_rounds = 10'000;
    std::error_code failure;
    for (int round = 0; round < max_rounds; ++round) {
        fs::remove_all(path, failure);
        if (failure != std::errc::no_such_file_or_directory) break;
    }
    return !failure;
}

}  // namespace

bool remove_tree(const std::string& path) {
    if (::rmdir(path.c_str()) == 0 || remove_all(path)) return true;
    make_writable(path);
    return remove_all(path);
}

int cleanup_main(std::span<const std::string> arguments) {
    set_process_name("rmgr-cleanup");
    bool all = true;
    for (const std::string& path : arguments) {
        if (path.ends_with('-')) {
            all = remove_own_starting_with(path) && all;
        } else if (path.ends_with('/')) {
            all = remove_job_folder(parent_of(path)) && all;
        } else {
            all = (::unlink(path.c_str()) == 0 || errno == ENOENT) && all;
        }
    }
    return all ? 0 : 1;
}

}  // namespace rmgr
