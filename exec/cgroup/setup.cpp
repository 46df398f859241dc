#include "exec/cgroup/setup.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/base/hash.hpp"
#include "exec/cgroup/limitations.hpp"
#include "exec/process/affinity.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/systemd.hpp"

namespace rmgr {
namespace {

constexpr auto v1_controllers = name_list("memory", "cpuacct", "freezer", "cpu", "pids", "cpuset");
constexpr auto v2_controllers = name_list("memory", "cpu", "pids", "cpuset");
// On v2, a cgroup that enables controllers for its children may hold no processes. They are moved
// to this child.
constexpr std::string_view leaf_name = "rmgr-leaf";

bool make_folder(const std::string& path) {
    return ::mkdir(path.c_str(), 0755) == 0 ||
           (errno == EEXIST && ::access(path.c_str(), W_OK) == 0);
}

bool lists(const std::string& file, std::string_view word) {
    const std::string text = read_file(file).value_or("");
    return std::ranges::count(words_of(text), word) > 0;
}

// Returns the cgroup that we started in, or its parent if it is a leaf that an earlier worker made.
std::string start_folder(const OwnCgroup& own) {
    const bool in_leaf = last_name_of(own.folder) == leaf_name && own.folder != own.mount_point;
    return in_leaf ? parent_of(own.folder) : own.folder;
}

// Returns false on failure, or if other processes of a systemd unit would have to move.
bool move_members_to_leaf(const std::string& start) {
    const std::vector<pid_t> members = members_of(start);
    const auto ours = [](pid_t pid) { return pid == ::getpid() || pid == ::getppid(); };
    const bool shared_unit = is_systemd_unit(start) && !last_name_of(start).starts_with("rmgr-");
    if (shared_unit && !std::ranges::all_of(members, ours)) return false;

    const std::string leaf = fmt::format("{}/{}", start, leaf_name);
    if (!make_folder(leaf)) return false;
    return std::ranges::all_of(members, [&](pid_t pid) {
        return try_write(leaf + "/cgroup.procs", std::to_string(pid)) || errno == ESRCH;
    });
}

bool enable_for_children(const std::string& start, std::string_view controller) {
    if (!lists(start + "/cgroup.controllers", controller)) return false;
    const std::string control = start + "/cgroup.subtree_control";
    if (lists(control, controller)) return true;
    // Only the root cgroup may also hold processes. Elsewhere the kernel would still enable some
    // controllers, but would make the cgroup a threaded one, below which no job could run.
    const bool is_root = !path_exists(start + "/cgroup.type");
    // Several rounds are needed because processes may fork while they are being moved.
    constexpr int max_rounds = 10;
    for (int round = 0; round < max_rounds; ++round) {
        if (is_root || members_of(start).empty()) {
            if (try_write(control, fmt::format("+{}", controller))) return true;
            if (errno != EBUSY) break;
        } else if (!move_members_to_leaf(start)) {
            break;
        }
    }
    return false;
}

CgroupLayout try_v2(const OwnCgroup& own, const std::string& name) {
    const std::string start = start_folder(own);
    CgroupFolder folder{start + '/' + name};
    // Moving a process requires write access to this file in the nearest common ancestor.
    if (::access((start + "/cgroup.procs").c_str(), W_OK) != 0 || !make_folder(folder.path))
        return {};
    // Before Linux 6.2, a process that gets a new cpuset loses its affinity.
    std::map<pid_t, RangeSet> affinities;
    for (const pid_t pid : members_of(own.folder)) affinities[pid] = affinity_of(pid);
    for (const std::string_view controller : v2_controllers) {
        if (enable_for_children(start, controller)) folder.controllers.emplace_back(controller);
    }
    for (const auto& [pid, cpus] : affinities) {
        if (const RangeSet now = affinity_of(pid); now != cpus) move_threads(pid, now, cpus);
    }
    return {Confinement::cgroup2, {folder}};
}

CgroupLayout try_v1(const std::vector<OwnCgroup>& own, const std::string& name, bool shared) {
    CgroupLayout layout{.kind = Confinement::cgroup1, .shared = shared};
    for (const OwnCgroup& hierarchy : own) {
        CgroupFolder folder{hierarchy.folder + '/' + name};
        for (const std::string_view controller : v1_controllers) {
            if (hierarchy.has(controller)) folder.controllers.emplace_back(controller);
        }
        if (shared && hierarchy.has("devices")) folder.controllers.emplace_back("devices");
        if (folder.controllers.empty()) continue;
        const bool usable = layout.is_on_demand(folder)
                                ? path_exists(hierarchy.folder + "/cpuset.cpus") &&
                                      ::access(hierarchy.folder.c_str(), W_OK) == 0
                                : make_folder(folder.path);
        if (usable) layout.folders.push_back(std::move(folder));
    }
    const auto on_demand = [&](const CgroupFolder& folder) { return layout.is_on_demand(folder); };
    return std::ranges::all_of(layout.folders, on_demand) ? CgroupLayout{} : layout;
}

// A controller belongs to only one version, so v1 is tried first if it has the memory controller.
CgroupLayout best_layout(const std::vector<OwnCgroup>& own, const std::string& name, bool shared) {
    const auto v2 = [&] {
        const auto unified = std::ranges::find_if(own, &OwnCgroup::unified);
        return unified == own.end() ? CgroupLayout{} : try_v2(*unified, name);
    };
    const bool v1_first =
        std::ranges::any_of(own, [](const OwnCgroup& each) { return each.has("memory"); });
    CgroupLayout layout = v1_first ? try_v1(own, name, shared) : v2();
    if (layout.kind != Confinement::none) return layout;
    return v1_first ? v2() : try_v1(own, name, shared);
}

}  // namespace

std::string instance_cgroup_name(std::string_view identity) {
    return "rmgr-" + fingerprint(identity);
}

CgroupLayout set_up_shared_cgroups(const std::vector<OwnCgroup>& own, std::string_view identity,
                                   uid_t service) {
    CgroupLayout layout = best_layout(own, instance_cgroup_name(identity), true);
    if (layout.kind == Confinement::none) {
        throw Error{ErrorKind::refused, "no cgroup can be created, and a shared instance needs one",
                    "start it where /sys/fs/cgroup can be written, or in a unit with Delegate=yes"};
    }
    layout.shared = true;
    // Root keeps the files that limit the instance as a whole, and those that move processes into
    // it.
    constexpr auto handed_over = name_list(".", "cgroup.subtree_control", "cpu.weight",
                                           "cpu.shares", "cpuset.cpus", "cpuset.mems");
    for (const CgroupFolder& folder : layout.folders) {
        for (const std::string_view name : handed_over) {
            const std::string path = fmt::format("{}/{}", folder.path, name);
            if (::chown(path.c_str(), service, static_cast<gid_t>(-1)) != 0 && errno != ENOENT)
                throw system_failure("cannot change the owner of " + path);
        }
    }
    return layout;
}

CgroupSetup set_up_cgroups(const std::vector<OwnCgroup>& own, std::string_view identity) {
    const CgroupLayout layout = best_layout(own, instance_cgroup_name(identity), false);
    return {layout, limitations_of(layout)};
}

CgroupSetup predict_cgroups(const std::vector<OwnCgroup>& own) {
    CgroupLayout v1;
    CgroupLayout v2;
    for (const OwnCgroup& hierarchy : own) {
        CgroupFolder folder{start_folder(hierarchy)};
        if (::access(folder.path.c_str(), W_OK) != 0) continue;
        for (const std::string_view controller : v1_controllers) {
            if (hierarchy.has(controller)) folder.controllers.emplace_back(controller);
        }
        if (hierarchy.unified()) {
            for (const std::string_view controller : v2_controllers) {
                if (!lists(folder.path + "/cgroup.controllers", controller)) continue;
                folder.controllers.emplace_back(controller);
            }
            v2 = {Confinement::cgroup2, {folder}};
        } else if (!folder.controllers.empty()) {
            v1.kind = Confinement::cgroup1;
            v1.folders.push_back(folder);
        }
    }
    const CgroupLayout& layout = v1.folder_of("memory") || v2.folders.empty() ? v1 : v2;
    return {layout, limitations_of(layout)};
}

}  // namespace rmgr
