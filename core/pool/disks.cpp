#include "core/pool/disks.hpp"

#include <algorithm>

namespace rmgr {
namespace {

const Mount* mount_of(const Disks& disks, std::string_view path) {
    const Mount* found = nullptr;
    for (const Mount& mount : disks.mounts) {
        if (is_within(path, mount.point)) found = &mount;
    }
    return found;
}

std::string path_in_volume(const Mount& mount, std::string_view path) {
    return (mount.root == "/" ? "" : mount.root) +
           std::string{path.substr(mount.point == "/" ? 0 : mount.point.size())};
}

bool is_served_by(const Disks& server, const Mount& mount, std::string_view path) {
    return mount.networked && mount.volume == server.host && path_in_volume(mount, path) == path;
}

}  // namespace

bool is_shared(const Disks& one, const Disks& other, std::string_view path) {
    const auto holds = [&](const std::string& folder) { return is_within(path, folder); };
    if (std::ranges::any_of(one.declared, holds) || std::ranges::any_of(other.declared, holds))
        return true;
    const Mount* first = mount_of(one, path);
    const Mount* second = mount_of(other, path);
    if (first == nullptr || second == nullptr) return false;
    if (first->networked != second->networked)
        return is_served_by(one, *second, path) || is_served_by(other, *first, path);
    return first->volume == second->volume &&
           path_in_volume(*first, path) == path_in_volume(*second, path);
}

}  // namespace rmgr
