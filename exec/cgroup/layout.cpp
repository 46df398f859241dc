#include "exec/cgroup/layout.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "core/base/text.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {
namespace {

// Returns the layout's folders and all folders below them, parents first.
std::vector<std::string> all_folders(const CgroupLayout& layout) {
    std::vector<std::string> paths;
    paths.reserve(layout.folders.size());
    for (const CgroupFolder& folder : layout.folders) paths.push_back(folder.path);
    for (std::size_t visited = 0; visited < paths.size(); ++visited) {
        for (const std::string& name : subfolders_of(paths[visited])) {
            paths.push_back(paths[visited] + '/' + name);
        }
    }
    return paths;
}

void kill_one_by_one(const CgroupLayout& layout) {
    std::vector<Process> suspects;
    for (const pid_t pid : all_members(layout)) {
        if (const auto process = find_process(pid)) suspects.push_back(*process);
    }
    // A pid that is still listed was not reused by another process while we looked it up.
    const std::set<pid_t> listed = all_members(layout);
    for (const Process& process : suspects) {
        if (listed.contains(process.pid)) send_signal(process, SIGKILL);
    }
}

}  // namespace

CgroupLayout CgroupLayout::child(std::string_view name) const {
    CgroupLayout layout = *this;
    for (CgroupFolder& folder : layout.folders) folder.path += fmt::format("/{}", name);
    return layout;
}

std::optional<std::string> CgroupLayout::folder_of(std::string_view controller) const {
    for (const CgroupFolder& folder : folders) {
        if (std::ranges::count(folder.controllers, controller) > 0) return folder.path;
    }
    return std::nullopt;
}

bool CgroupLayout::is_on_demand(const CgroupFolder& folder) const {
    return kind == Confinement::cgroup1 && !shared && folder.controllers.size() == 1 &&
           folder.controllers.front() == "cpuset";
}

std::vector<pid_t> members_of(const std::string& folder) {
    const std::string list = read_file(folder + "/cgroup.procs").value_or("");
    std::vector<pid_t> pids;
    for (const std::string_view word : words_of(list)) {
        // A process of another pid namespace is listed as 0.
        const auto pid = static_cast<pid_t>(parse_integer(word).value_or(0));
        if (pid > 0) pids.push_back(pid);
    }
    return pids;
}

void create_folder(const std::string& path) {
    // The last executor of an earlier worker may remove the parent just as we come to use it.
    constexpr int max_tries = 4;
    for (int tries = 1; ::mkdir(path.c_str(), 0755) != 0; ++tries) {
        const int code = errno;
        if (code != ENOENT || tries == max_tries) {
            // EEXIST means that the kernel has not yet released our previous cgroup.
            throw_failure("cannot create the cgroup " + printable(path),
                          code == EEXIST ? EAGAIN : code);
        }
        ::mkdir(parent_of(path).c_str(), 0755);
    }
}

void create_cgroup(const CgroupLayout& layout) {
    for (const CgroupFolder& folder : layout.folders) {
        if (layout.is_on_demand(folder)) continue;
        create_folder(folder.path);
        if (layout.kind != Confinement::cgroup2 || folder.controllers.empty()) continue;
        write_control(parent_of(folder.path) + "/cgroup.subtree_control",
                      '+' + join(folder.controllers, " +"));
    }
}

std::set<pid_t> all_members(const CgroupLayout& layout) {
    std::set<pid_t> pids;
    for (const std::string& folder : all_folders(layout)) {
        for (const pid_t pid : members_of(folder)) pids.insert(pid);
    }
    return pids;
}

bool has_members(const CgroupLayout& layout) {
    return !all_members(layout).empty();
}

void kill_members(const CgroupLayout& layout) {
    // Linux 5.14 and later can kill all members in one step, which no fork escapes.
    if (layout.kind == Confinement::cgroup2 &&
        try_write(layout.folders.at(0).path + "/cgroup.kill", "1")) {
        return;
    }
    kill_one_by_one(layout);
    thaw(layout);
}

void thaw(const CgroupLayout& layout) {
    for (const std::string& folder : all_folders(layout))
        try_write(folder + "/freezer.state", "THAWED");
}

bool remove_cgroup(const CgroupLayout& layout) {
    const auto removed = [](const std::string& path) {
        return ::rmdir(path.c_str()) == 0 || errno == ENOENT;
    };
    if (std::ranges::all_of(layout.folders, removed, &CgroupFolder::path)) return true;
    std::vector<std::string> folders = all_folders(layout);
    std::ranges::reverse(folders);
    return std::ranges::count_if(folders, removed) == std::ssize(folders);
}

void remove_if_unused(const CgroupLayout& layout) {
    if (layout.shared) return;
    for (const CgroupFolder& folder : layout.folders) ::rmdir(folder.path.c_str());
}

void remove_parent_if_unused(const CgroupLayout& layout) {
    if (layout.shared) return;
    for (const CgroupFolder& folder : layout.folders) ::rmdir(parent_of(folder.path).c_str());
}

}  // namespace rmgr
