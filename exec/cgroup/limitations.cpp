#include "exec/cgroup/limitations.hpp"

#include <fmt/core.h>
#include <sys/sysinfo.h>

#include "exec/system/kernel_files.hpp"
#include "exec/system/systemd.hpp"

namespace rmgr {
namespace {

bool swap_escapes_limit(Confinement kind, const std::string& memory_folder) {
    struct sysinfo system{};
    if (::sysinfo(&system) != 0 || system.totalswap == 0) return false;
    return !path_exists(memory_folder + (kind == Confinement::cgroup2
                                             ? "/memory.swap.max"
                                             : "/memory.memsw.limit_in_bytes"));
}

std::string remedy_for(std::string_view controller, const CgroupLayout& layout) {
    if (!systemd_is_running()) {
        return fmt::format("start rmgr in a writable cgroup that has the {} controller",
                           controller);
    }
    if (layout.shared) return "run the broker from the units that 'rmgr setup system' writes";
    if (layout.kind == Confinement::cgroup2 && controller != "memory") {
        return fmt::format(
            "as root, run 'systemctl edit user@.service' and add Delegate={} under [Service]",
            controller);
    }
    return "start rmgr from a login with a systemd user manager on cgroup v2 (from su or cron, "
           "first run 'loginctl enable-linger'), or in a unit with "
           "Delegate=yes";
}

}  // namespace

std::vector<Limitation> limitations_of(const CgroupLayout& layout) {
    const auto remedy = [&](std::string_view controller) { return remedy_for(controller, layout); };
    std::vector<Limitation> missing;
    if (layout.kind == Confinement::none) {
        missing.push_back(
            {"cgroup",
             "no cgroup can be created, so a job's peak memory is that of its largest process",
             remedy("memory")});
    }
    if (const auto memory = layout.folder_of("memory"); !memory) {
        missing.push_back({"memory",
                           "--mem is booked but not enforced, because there is no memory cgroup",
                           remedy("memory")});
    } else if (swap_escapes_limit(layout.kind, *memory)) {
        missing.push_back({"memory",
                           "--mem does not include swap, which this kernel does not count",
                           "boot with swapaccount=1"});
    }
    if (layout.kind != Confinement::cgroup2 && !layout.folder_of("freezer")) {
        missing.push_back(
            {"pause", "pause uses SIGSTOP, which a job can notice and undo", remedy("freezer")});
    }
    if (!layout.folder_of("cpu")) {
        missing.push_back({"cpu_limit",
                           "--cpus is booked but not enforced, because there is no cpu cgroup",
                           remedy("cpu")});
    }
    if (!layout.folder_of("cpuset")) {
        missing.push_back({"pinning",
                           "pinning is not enforced, so a job can move itself to other CPUs",
                           remedy("cpuset")});
    }
    if (!layout.folder_of("pids")) {
        missing.push_back(
            {"processes",
             "the number of a job's processes is not limited, so a fork loop is not contained",
             remedy("pids")});
    }
    if (layout.shared && layout.kind == Confinement::cgroup1 && !layout.folder_of("devices")) {
        missing.push_back(
            {"devices", "a job can open GPUs that it was not granted", remedy("devices")});
    }
    return missing;
}

}  // namespace rmgr
