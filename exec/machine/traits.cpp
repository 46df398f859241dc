#include "exec/machine/traits.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/base/text.hpp"
#include "exec/process/identity.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/mount_table.hpp"

namespace rmgr {
namespace {

// For these file system types, the mount source means the same on every machine.
constexpr auto network_types = name_list("cifs", "smb3", "lustre", "gpfs", "ceph", "beegfs", "afs",
                                         "autofs", "fuse.glusterfs", "fuse.sshfs");
constexpr std::size_t max_mounts = 2000;

std::string value_in(std::string_view text, std::string_view key, char separator) {
    for (const std::string_view line : split(text, '\n')) {
        const std::size_t at = line.find(separator);
        if (at == std::string_view::npos || trim(line.substr(0, at)) != key) continue;
        std::string value{trim(line.substr(at + 1))};
        std::erase(value, '"');
        return value;
    }
    return {};
}

// Only the start of /proc/cpuinfo is read, because the whole file is slow on a large machine.
std::string first_processor() {
    const UniqueFd file{::open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC)};
    std::string text(4 * kib, '\0');
    text.resize(static_cast<std::size_t>(
        std::max<ssize_t>(::read(file.get(), text.data(), text.size()), 0)));
    return text;
}

// A host name loses its domain, but an IP address stays whole.
std::string short_name(std::string_view host) {
    return lower_case(host.find_first_of("0123456789[") == 0 ? host
                                                             : host.substr(0, host.find('.')));
}

}  // namespace

Traits discover_traits() {
    utsname system{};
    ::uname(&system);
    const std::string release = read_file("/etc/os-release").value_or("");
    const std::string processor = first_processor();
    const std::string features =
        value_in(processor, "flags", ':') + value_in(processor, "Features", ':');
    const auto words = words_of(features);
    return {.os = lower_case(&system.sysname[0]),
            .distribution = std::string{trim(value_in(release, "ID", '=') + ' ' +
                                             value_in(release, "VERSION_ID", '='))},
            .arch = &system.machine[0],
            .cpu_model = value_in(processor, "model name", ':'),
            .features = {words.begin(), words.end()},
            .load = load_average()};
}

double load_average() {
    double load = 0;
    ::getloadavg(&load, 1);
    return std::round(load * 10) / 10;
}

Disks disks_in(std::string_view mountinfo, std::string_view host, std::string_view boot) {
    Disks disks{short_name(host)};
    for (const MountLine& line : parse_mount_table(mountinfo)) {
        if (is_within(line.point, "/proc") || is_within(line.point, "/sys")) continue;
        Mount mount{line.point, fmt::format("{}/{}", boot.substr(0, 13), line.device), line.root};
        if (const std::size_t colon = line.source.rfind(":/");
            line.type.starts_with("nfs") && colon != std::string::npos) {
            const std::string exported = line.source.substr(colon + 1);
            mount = {line.point, short_name(line.source.substr(0, colon)), exported, true};
        } else if (std::ranges::count(network_types, line.type) > 0) {
            mount = {line.point, fmt::format("{} {}", line.type, line.source), line.root, true};
        }
        disks.mounts.push_back(std::move(mount));
    }
    if (disks.mounts.size() > max_mounts) disks.mounts.clear();
    // The kernel lists mounts by age, and the root may be younger than a mount that was moved below
    // it.
    std::ranges::stable_sort(disks.mounts, {},
                             [](const Mount& mount) { return mount.point.size(); });
    return disks;
}

Disks discover_disks() {
    return disks_in(read_file("/proc/self/mountinfo").value_or(""), host_name(), boot_id());
}

}  // namespace rmgr
