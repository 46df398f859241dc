#include "cmd/api/instance/spool.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "exec/process/identity.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

constexpr std::string_view lock_name = "lock";
constexpr std::string_view damaged_name = "damaged";

// The birth time is included because inode numbers are soon reused.
std::string identity_of(const std::string& path) {
    struct statx status{};
    if (::statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0) return {};
    return fmt::format("/{}:{}:{}:{}.{}", status.stx_dev_major, status.stx_dev_minor,
                       status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

}  // namespace

std::string Spool::socket(const std::string& name) const {
    return fmt::format("{}/{}.socket", folder_, name);
}

std::string Spool::journal(const std::string& name) const {
    return fmt::format("{}/{}.journal", folder_, name);
}

UniqueFd Spool::lock() const {
    make_directories(folder_, 0700);
    return lock_file(fmt::format("{}/{}", folder_, lock_name), true);
}

std::set<std::string> Spool::executors() const {
    const std::vector<std::string> files = entries_of(folder_);
    // The folder holds at least the lock file, so an empty list means that the listing failed.
    if (const int code = errno; files.empty()) {
        throw system_failure("cannot list " + printable(folder_), code);
    }
    std::set<std::string> names;
    for (const std::string& file : files) {
        if (file.ends_with(".journal") || file.ends_with(".socket") || file.ends_with(".new")) {
            names.insert(file.substr(0, file.find('.')));
        }
    }
    names.erase("");
    return names;
}

std::map<std::string, Process> Spool::running_executors() const {
    const std::string mark = std::string{executor_role} + '\0' + folder_ + '\0';
    const auto owner = owner_of_file(parent_of(folder_));
    std::map<std::string, Process> found;
    for (const std::string& number : entries_of("/proc")) {
        const auto pid = parse_integer(number);
        if (!pid || owner_of_file("/proc/" + number) != owner) continue;
        const std::string line = read_file("/proc/" + number + "/cmdline").value_or("");
        const std::size_t start = line.find(mark);
        if (start == std::string::npos) continue;
        const auto process = find_process(static_cast<pid_t>(*pid));
        const std::string_view rest = std::string_view{line}.substr(start + mark.size());
        const std::string name{rest.substr(0, rest.find('\0'))};
        // An instance in a container may have a spool of its own at the same path.
        const bool is_foreign =
            !path_exists(socket(name)) && path_exists("/proc/" + number + "/root" + socket(name));
        if (process && !is_foreign) found.emplace(name, *process);
    }
    return found;
}

bool Spool::has_lost_an_executor() const {
    return std::ranges::any_of(running_executors(), [this](const auto& executor) {
        return !path_exists(socket(executor.first)) && !path_exists(journal(executor.first));
    });
}

void Spool::remove(const std::string& name) const {
    for (const std::string& path : {socket(name), journal(name)}) {
        ::unlink((path + ".new").c_str());
        ::unlink(path.c_str());
    }
}

void Spool::set_aside(const std::string& name) {
    const std::string kept = fmt::format("{}/{}", folder_, damaged_name);
    if (std::rename(journal(name).c_str(), kept.c_str()) != 0) unmoved_damage_ = true;
}

std::string Spool::epoch() const {
    return boot_id() + identity_of(folder_) +
           identity_of(fmt::format("{}/{}", folder_, damaged_name)) +
           (unmoved_damage_ ? random_hex(8) : "");
}

}  // namespace rmgr
