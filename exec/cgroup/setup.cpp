#include "exec/cgroup/setup.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>

#include "exec/fingerprint.hpp"
#include "exec/kernel_files.hpp"
#include "exec/systemd.hpp"

namespace rmgr {
namespace {

constexpr auto v1_controllers = name_list("memory", "cpuacct", "freezer");
constexpr auto v2_controllers = name_list("memory");
// On v2, a cgroup that hands controllers down may hold no processes. They are moved to this child.
constexpr std::string_view leaf_name = "rmgr-leaf";

bool make_folder(const std::string& path) {
    return ::mkdir(path.c_str(), 0755) == 0 ||
           (errno == EEXIST && ::access(path.c_str(), W_OK) == 0);
}

bool lists(const std::string& file, std::string_view word) {
    const std::string text = read_file(file).value_or("");
    return std::ranges::count(words_of(text), word) > 0;
}

// The cgroup that we count as started in, which is not a leaf that an earlier worker made.
std::string start_folder(const OwnCgroup& own) {
    const bool in_leaf = last_name_of(own.folder) == leaf_name && own.folder != own.mount_point;
    return in_leaf ? parent_of(own.folder) : own.folder;
}

// False if it cannot, or if that would mean moving strangers that systemd is in charge of.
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

bool hand_down(const std::string& start, std::string_view controller) {
    if (!lists(start + "/cgroup.controllers", controller)) return false;
    const std::string control = start + "/cgroup.subtree_control";
    if (lists(control, controller)) return true;
    // Those being moved may fork meanwhile.
    constexpr int most_rounds = 10;
    for (int round = 0; round < most_rounds; ++round) {
        if (try_write(control, fmt::format("+{}", controller))) return true;
        if (errno != EBUSY || !move_members_to_leaf(start)) break;
    }
    return false;
}

CgroupLayout try_v2(const OwnCgroup& own, const std::string& name) {
    const std::string start = start_folder(own);
    CgroupFolder folder{start + '/' + name};
    // Moving a process takes the right to write this file of the nearest common ancestor.
    if (::access((start + "/cgroup.procs").c_str(), W_OK) != 0 || !make_folder(folder.path))
        return {};
    for (const std::string_view controller : v2_controllers) {
        if (hand_down(start, controller)) folder.controllers.emplace_back(controller);
    }
    return {Confinement::cgroup2, {folder}};
}

CgroupLayout try_v1(const std::vector<OwnCgroup>& own, const std::string& name) {
    CgroupLayout layout;
    for (const OwnCgroup& hierarchy : own) {
        CgroupFolder folder{hierarchy.folder + '/' + name};
        for (const std::string_view controller : v1_controllers) {
            if (hierarchy.has(controller)) folder.controllers.emplace_back(controller);
        }
        if (folder.controllers.empty() || !make_folder(folder.path)) continue;
        layout.kind = Confinement::cgroup1;
        layout.folders.push_back(std::move(folder));
    }
    return layout;
}

// A controller belongs to one version only, so v1 is tried first wherever it has memory.
CgroupLayout best_layout(const std::vector<OwnCgroup>& own, const std::string& name) {
    const auto v2 = [&] {
        const auto unified = std::ranges::find_if(own, &OwnCgroup::unified);
        return unified == own.end() ? CgroupLayout{} : try_v2(*unified, name);
    };
    const bool v1_first =
        std::ranges::any_of(own, [](const OwnCgroup& each) { return each.has("memory"); });
    CgroupLayout layout = v1_first ? try_v1(own, name) : v2();
    if (layout.kind != Confinement::none) return layout;
    return v1_first ? v2() : try_v1(own, name);
}

bool swap_escapes_limit(Confinement kind, const std::string& memory_folder) {
    struct sysinfo system{};
    if (::sysinfo(&system) != 0 || system.totalswap == 0) return false;
    return !path_exists(memory_folder + (kind == Confinement::cgroup2
                                             ? "/memory.swap.max"
                                             : "/memory.memsw.limit_in_bytes"));
}

std::vector<Shortfall> shortfalls_of(const CgroupLayout& layout) {
    const std::string remedy =
        systemd_is_running()
            ? "start rmgr from a login with a systemd user manager on cgroup v2, or in a unit with "
              "Delegate=yes"
            : "start rmgr in a cgroup that it may write and that has the memory controller";
    std::vector<Shortfall> missing;
    if (layout.kind == Confinement::none) {
        missing.push_back({"cgroup",
                           "no cgroup can be created, so CPU time and peak memory are known only "
                           "when a job ends, and the peak is that of its largest process",
                           remedy});
    }
    if (const auto memory = layout.folder_of("memory"); !memory) {
        missing.push_back(
            {"memory", "--mem is booked but not enforced, for want of a memory cgroup", remedy});
    } else if (swap_escapes_limit(layout.kind, *memory)) {
        missing.push_back({"memory",
                           "--mem does not include swap, which this kernel does not count",
                           "boot with swapaccount=1"});
    }
    if (layout.kind != Confinement::cgroup2 && !layout.folder_of("freezer")) {
        missing.push_back({"pause", "pause uses SIGSTOP, which a job can notice and undo", remedy});
    }
    return missing;
}

}  // namespace

CgroupSetup set_up_cgroups(const std::vector<OwnCgroup>& own, std::string_view identity) {
    const CgroupLayout layout = best_layout(own, "rmgr-" + fingerprint(identity));
    return {layout, shortfalls_of(layout)};
}

CgroupSetup forecast_cgroups(const std::vector<OwnCgroup>& own) {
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
    return {layout, shortfalls_of(layout)};
}

}  // namespace rmgr
