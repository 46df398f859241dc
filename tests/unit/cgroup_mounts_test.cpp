#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>

#include "exec/cgroup/mounts.hpp"
#include "exec/machine/hardware.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {

TEST_CASE("our v2 cgroup is found below its mount") {
    const auto own = locate_cgroups(
        "0::/user.slice/a:b.scope\n",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate\n");
    REQUIRE(own.size() == 1);
    CHECK(own[0].unified());
    CHECK(own[0].folder == "/sys/fs/cgroup/user.slice/a:b.scope");
}

TEST_CASE("v1 controllers are matched whole, and may share a mount") {
    const auto own =
        locate_cgroups("3:cpuset:/\n2:cpu,cpuacct:/job\n1:freezer:/\n",
                       "31 1 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
                       "32 1 0:28 / /cg/cpu\\040time rw - cgroup cgroup rw,cpu,cpuacct\n");
    REQUIRE(own.size() == 2);
    CHECK(own[0].folder == "/cg/cpuset");
    CHECK(own[1].folder == "/cg/cpu time/job");
    CHECK(own[1].has("cpuacct"));
}

TEST_CASE("a container's mount starts at its own cgroup") {
    constexpr std::string_view mounts =
        "31 1 0:27 / /cg/memory ro - cgroup cgroup rw,memory\n"
        "40 31 0:27 /docker/abc /cg/memory rw - cgroup cgroup rw,memory\n";
    CHECK(locate_cgroups("4:memory:/docker/abc\n", mounts).at(0).folder == "/cg/memory");
    CHECK(locate_cgroups("4:memory:/docker/abc/in\n", mounts).at(0).folder == "/cg/memory/in");
    CHECK(locate_cgroups("4:memory:/docker/abcd\n", mounts).empty());
}

TEST_CASE("a cgroup outside our namespace, or nonsense, is no cgroup") {
    constexpr std::string_view mounts = "30 22 0:26 / /cg rw - cgroup2 cgroup2 rw\n";
    CHECK(locate_cgroups("0::/../other\n", mounts).empty());
    CHECK(locate_cgroups("nonsense\n\n", mounts).empty());
    CHECK(locate_cgroups("0::/\n", "1 - cgroup2\n").empty());
}

TEST_CASE("a key of a statistics file is matched whole") {
    constexpr std::string_view stat = "oom_kill_disable 1\nunder_oom_kill 2\noom_kill 3\n";
    CHECK(keyed_number(stat, "oom_kill") == 3);
    CHECK_FALSE(keyed_number(stat, "oom"));
}

TEST_CASE("the allowance is the tightest limit on the way up") {
    const std::filesystem::path top =
        std::filesystem::temp_directory_path() / ("rmgr-" + random_hex(6));
    std::filesystem::create_directories(top / "slice/scope");
    const auto put = [&](const char* name, const char* text) { std::ofstream{top / name} << text; };
    OwnCgroup own{.mount_point = top, .folder = top / "slice/scope"};
    CHECK_FALSE(cgroup_limits_of({own}).memory);

    SUBCASE("v2") {
        put("slice/scope/memory.max", "max\n");
        put("slice/scope/cpu.max", "max 100000\n");
        put("slice/memory.max", "4096\n");
        put("slice/cpu.max", "150000 100000\n");
        put("memory.max", "8192\n");
    }
    SUBCASE("v1") {
        own.controllers = {"cpu", "memory"};
        put("slice/scope/memory.limit_in_bytes", "9223372036854771712\n");
        put("slice/scope/cpu.cfs_quota_us", "-1\n");
        put("slice/scope/cpu.cfs_period_us", "100000\n");
        put("memory.limit_in_bytes", "4096\n");
        put("cpu.cfs_quota_us", "100000\n");
        put("cpu.cfs_period_us", "50000\n");
    }
    CHECK(cgroup_limits_of({own}).memory == 4096);
    CHECK(cgroup_limits_of({own}).cpus == 2);
    std::filesystem::remove_all(top);
}

}  // namespace rmgr
