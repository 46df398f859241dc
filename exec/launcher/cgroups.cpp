#include "exec/launcher/cgroups.hpp"

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <fstream>

#include "exec/launcher/protocol.hpp"

namespace rmgr::launcher {
namespace {

// Only a child that is about to execute a program calls this, so nothing needs closing.
bool write_to(const std::string& path, const std::string& text) {
    const int file = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
    return file >= 0 && ::write(file, text.data(), text.size()) == std::ssize(text);
}

// The program returns 0 (deny) for a character device among `numbers`, and 1 (allow) for all
// others.
std::vector<bpf_insn> device_filter(std::span<const std::uint32_t> numbers) {
    constexpr std::uint8_t load = BPF_LDX | BPF_MEM | BPF_W;
    const auto after = [&](std::size_t done) {
        return static_cast<std::int16_t>(numbers.size() - done);
    };
    std::vector<bpf_insn> program{
        {load, BPF_REG_2, BPF_REG_1, offsetof(bpf_cgroup_dev_ctx, access_type), 0},
        {load, BPF_REG_3, BPF_REG_1, offsetof(bpf_cgroup_dev_ctx, major), 0},
        {load, BPF_REG_4, BPF_REG_1, offsetof(bpf_cgroup_dev_ctx, minor), 0},
        {BPF_ALU | BPF_AND | BPF_K, BPF_REG_2, 0, 0, 0xffff},  // keeps only the device type
        {BPF_ALU | BPF_LSH | BPF_K, BPF_REG_3, 0, 0, minor_bits},
        {BPF_ALU | BPF_OR | BPF_X, BPF_REG_3, BPF_REG_4, 0, 0},
        {BPF_ALU | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0},
        {BPF_JMP | BPF_JNE | BPF_K, BPF_REG_2, 0, after(0), BPF_DEVCG_DEV_CHAR}};
    for (std::size_t done = 0; const std::uint32_t number : numbers) {
        program.push_back({BPF_JMP32 | BPF_JEQ | BPF_K, BPF_REG_3, 0, after(done++),
                           static_cast<std::int32_t>(number)});
    }
    program.push_back({BPF_ALU | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 1});
    program.push_back({BPF_JMP | BPF_EXIT, 0, 0, 0, 0});
    return program;
}

// NOLINTBEGIN(*-union-access, *-reinterpret-cast): the interface of bpf(2)
bool attach_filter(const std::string& folder, const std::vector<bpf_insn>& program) {
    static bpf_attr load;  // static, so that every byte is zero, as the kernel demands
    load.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
    load.insn_cnt = static_cast<std::uint32_t>(program.size());
    load.insns = reinterpret_cast<std::uintptr_t>(program.data());
    load.license = reinterpret_cast<std::uintptr_t>("");
    const int cgroup = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const long filter = cgroup < 0 ? -1 : ::syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
    if (filter < 0) return false;
    static bpf_attr attach;
    attach.target_fd = static_cast<std::uint32_t>(cgroup);
    attach.attach_bpf_fd = static_cast<std::uint32_t>(filter);
    attach.attach_type = BPF_CGROUP_DEVICE;
    attach.attach_flags = BPF_F_ALLOW_MULTI;  // filters further up still apply
    return ::syscall(SYS_bpf, BPF_PROG_ATTACH, &attach, sizeof attach) == 0;
}
// NOLINTEND(*-union-access, *-reinterpret-cast)

}  // namespace

bool Cgroups::close_devices(const char* name, std::span<const std::uint32_t> numbers) const {
    if (numbers.empty()) return true;
    if (unified) return attach_filter(folders.front() + '/' + name, device_filter(numbers));
    errno = ENOTSUP;
    return !devices.empty() && std::ranges::all_of(numbers, [&](std::uint32_t number) {
        return write_to(devices + '/' + name + "/devices.deny",
                        "c " + std::to_string(number >> minor_bits) + ':' +
                            std::to_string(number % (1U << minor_bits)) + " rwm");
    });
}

bool Cgroups::join(const char* name) const {
    return std::ranges::all_of(folders, [&](const std::string& folder) {
        return write_to(folder + '/' + name + (unified ? "/cgroup.procs" : "/tasks"), "0");
    });
}

std::set<pid_t> Cgroups::members(const char* name) const {
    std::set<pid_t> pids;
    std::ifstream list{folders.front() + '/' + name + "/cgroup.procs"};
    for (pid_t pid = 0; list >> pid;) pids.insert(pid);
    return pids;
}

}  // namespace rmgr::launcher
