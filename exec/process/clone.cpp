#include "exec/process/clone.hpp"

#include <linux/sched.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>

namespace rmgr {
namespace {

// A child that runs in our memory would corrupt AddressSanitizer's record of the stack.
#ifdef __SANITIZE_ADDRESS__
constexpr int share_memory = 0;
#else
constexpr int share_memory = CLONE_VM;
#endif

struct alignas(64) Stack {
    std::array<std::byte, 64 * kib> bytes;
};

int flags_for(const ChildTask& task) {
    return CLONE_PIDFD | (task.may_block ? 0 : CLONE_VFORK | share_memory) |
           (task.sibling ? CLONE_PARENT : 0);
}

std::uint64_t address_of(void* object) {
    return reinterpret_cast<std::uintptr_t>(object);  // NOLINT(*-reinterpret-cast): clone3's ABI
}

[[noreturn]] void run_and_exit(const ChildTask* task) {
    ::_exit(task->run(task->argument));
}

long clone3_copying(clone_args arguments, const ChildTask& task) {
    arguments.flags &= ~std::uint64_t{CLONE_VM};
    const long pid = ::syscall(SYS_clone3, &arguments, sizeof arguments);
    if (pid == 0) run_and_exit(&task);
    return pid;
}

#ifdef __x86_64__
// Assembly is needed because glibc has no clone3, and a child on a new stack cannot return from
// `syscall()`.
long clone3_sharing(clone_args arguments, const ChildTask& task) {
    Stack stack;  // NOLINT(*-member-init)
    arguments.stack = address_of(&stack);
    arguments.stack_size = sizeof stack;
    long result = SYS_clone3;
    asm volatile(
        "syscall\n"
        "test %%rax, %%rax\n"
        "jnz 1f\n"
        "mov %%rdx, %%rdi\n"
        "call *%%rbx\n"
        "1:"
        : "+a"(result)
        : "D"(&arguments), "S"(sizeof arguments), "d"(&task), "b"(&run_and_exit)
        : "rcx", "r11", "cc", "memory");
    if (result >= 0) return result;
    errno = static_cast<int>(-result);
    return -1;
}
#else
constexpr auto clone3_sharing = clone3_copying;
#endif

}  // namespace

std::optional<Child> clone_child(const ChildTask& task) {
    Stack stack;  // NOLINT(*-member-init)
    int pidfd = -1;
    const pid_t pid = ::clone(task.run, std::to_address(stack.bytes.end()),
                              flags_for(task) | SIGCHLD, task.argument, &pidfd);
    if (pid < 0) return std::nullopt;
    return Child{pid, UniqueFd{pidfd}};
}

std::optional<Child> clone_child_into(int cgroup, const ChildTask& task) {
    int pidfd = -1;
    const clone_args arguments{
        .flags = static_cast<std::uint64_t>(flags_for(task)) | CLONE_INTO_CGROUP,
        .pidfd = address_of(&pidfd),
        .exit_signal = SIGCHLD,
        .cgroup = static_cast<std::uint64_t>(cgroup)};
    const long pid = (arguments.flags & CLONE_VM) != 0 ? clone3_sharing(arguments, task)
                                                       : clone3_copying(arguments, task);
    if (pid > 0) return Child{static_cast<pid_t>(pid), UniqueFd{pidfd}};
    // Older container filters answer EPERM, and kernels before 5.7 do not know the `cgroup` member.
    if (errno == EPERM || errno == E2BIG || errno == EINVAL) errno = ENOSYS;
    return std::nullopt;
}

std::vector<char*> pointers_to(std::span<const std::string> words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    // NOLINTNEXTLINE(*-const-cast): execve does not write to them
    for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

}  // namespace rmgr
