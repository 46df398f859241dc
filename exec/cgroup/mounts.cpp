#include "exec/cgroup/mounts.hpp"

#include <algorithm>
#include <optional>

#include "core/base/text.hpp"
#include "exec/system/mount_table.hpp"
#include "exec/system/system.hpp"

namespace rmgr {
namespace {

struct CgroupMount {
    std::string root;  // the cgroup that appears at `point`; in a container, often not the top one
    std::string point;
    bool unified = false;
    std::vector<std::string_view> options;
};

std::vector<CgroupMount> cgroup_mounts(std::string_view mountinfo) {
    std::vector<CgroupMount> mounts;
    for (const MountLine& line : parse_mount_table(mountinfo)) {
        if (!line.type.starts_with("cgroup")) continue;
        CgroupMount mount{line.root, line.point, line.type == "cgroup2", split(line.options, ',')};
        std::erase_if(mounts,
                      [&](const CgroupMount& covered) { return covered.point == mount.point; });
        mounts.push_back(std::move(mount));
    }
    return mounts;
}

std::optional<std::string> folder_in(const CgroupMount& mount, const OwnCgroup& cgroup) {
    if (mount.unified != cgroup.unified()) return std::nullopt;
    if (!mount.unified && std::ranges::count(mount.options, cgroup.controllers.front()) == 0) {
        return std::nullopt;
    }
    if (cgroup.name == mount.root) return mount.point;
    const std::string prefix = mount.root == "/" ? "/" : mount.root + '/';
    // A name that starts with `/..` lies outside our cgroup namespace.
    if (!cgroup.name.starts_with(prefix) || cgroup.name.starts_with("/..")) return std::nullopt;
    return mount.point + '/' + cgroup.name.substr(prefix.size());
}

// A line is `ID:CONTROLLER,CONTROLLER:NAME`.
std::optional<OwnCgroup> parse_membership(std::string_view line) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) return std::nullopt;
    OwnCgroup cgroup{.name = std::string{line.substr(second + 1)}};
    for (const std::string_view controller :
         split(line.substr(first + 1, second - first - 1), ',')) {
        if (!controller.empty()) cgroup.controllers.emplace_back(controller);
    }
    return cgroup;
}

}  // namespace

bool OwnCgroup::has(std::string_view controller) const {
    return std::ranges::count(controllers, controller) > 0;
}

std::vector<OwnCgroup> locate_cgroups(std::string_view memberships, std::string_view mountinfo) {
    const std::vector<CgroupMount> mounts = cgroup_mounts(mountinfo);
    std::vector<OwnCgroup> located;
    for (const std::string_view line : split(memberships, '\n')) {
        auto cgroup = parse_membership(line);
        if (!cgroup) continue;
        for (const CgroupMount& mount : mounts) {
            const auto folder = folder_in(mount, *cgroup);
            if (!folder) continue;
            cgroup->mount_point = mount.point;
            cgroup->folder = *folder;
            located.push_back(*cgroup);
            break;
        }
    }
    return located;
}

std::vector<OwnCgroup> own_cgroups() {
    return locate_cgroups(read_file("/proc/self/cgroup").value_or(""),
                          read_file("/proc/self/mountinfo").value_or(""));
}

}  // namespace rmgr
