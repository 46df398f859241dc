#include "exec/daemon.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "exec/clone.hpp"

namespace rmgr {
namespace {

struct DaemonPlan {
    std::vector<char*> arguments;
    std::vector<int> descriptors;
    SharedReport<int> failure;
};

void close_from(int first) {
    if (::close_range(static_cast<unsigned>(first), ~0U, 0) == 0) return;
    const long end = ::sysconf(_SC_OPEN_MAX);
    for (int fd = first; fd < end; ++fd) ::close(fd);
}

bool arrange_descriptors(std::span<int> sources) {
    const int count = static_cast<int>(sources.size());
    // Each is first moved out of the range that is about to be overwritten.
    for (int& source : sources) {
        if (source < 0) source = ::open("/dev/null", O_RDWR | O_CLOEXEC);
        if (source >= 0 && source < count) source = ::fcntl(source, F_DUPFD_CLOEXEC, count);
        if (source < 0) return false;
    }
    for (int target = 0; const int source : sources) {
        if (::dup2(source, target++) < 0) return false;
    }
    close_from(count);
    return true;
}

// Goes straight to the kernel, because glibc refuses to touch the two signals that it reserves.
void restore_signals() {
    const std::array<unsigned long, 8> default_action{};
    for (int signal = 1; signal < NSIG; ++signal) {
        ::syscall(SYS_rt_sigaction, signal, default_action.data(), nullptr, NSIG / 8);
    }
    sigset_t none{};
    ::sigemptyset(&none);
    ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

int become_daemon(void* argument) {
    DaemonPlan& plan = *static_cast<DaemonPlan*>(argument);
    if (::setsid() >= 0 && ::chdir("/") == 0 && arrange_descriptors(plan.descriptors)) {
        restore_signals();
        ::execv("/proc/self/exe", plan.arguments.data());
    }
    *plan.failure = errno;
    return 127;
}

}  // namespace

Child spawn_self(const std::vector<std::string>& arguments, std::span<const int> descriptors) {
    std::vector<std::string> words{"rmgr"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    DaemonPlan plan{pointers_to(words), {descriptors.begin(), descriptors.end()}};

    // None of our handlers may run in the child while it shares our memory.
    sigset_t all{};
    sigset_t before{};
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    std::optional<Child> child = clone_child({become_daemon, &plan});
    const int code = child ? *plan.failure : errno;
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);

    if (child && code == 0) return std::move(*child);
    if (child) ::waitpid(child->pid, nullptr, 0);
    throw_failure("cannot start another process of rmgr", code);
}

int run_program(const std::vector<std::string>& command) {
    pid_t pid = 0;
    const int code = ::posix_spawnp(&pid, command.front().c_str(), nullptr, nullptr,
                                    pointers_to(command).data(), environ);
    if (code != 0) throw system_failure("cannot run " + command.front(), code);
    int status = 0;
    ::waitpid(pid, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

void lift_soft_limits() {
    for (const int resource : {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_CPU, RLIMIT_AS, RLIMIT_DATA,
                               RLIMIT_NPROC, RLIMIT_NICE}) {
        rlimit limit{};
        if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == limit.rlim_max) continue;
        limit.rlim_cur = limit.rlim_max;
        ::setrlimit(resource, &limit);
    }
}

void set_process_name(const char* name) {
    ::prctl(PR_SET_NAME, name);
}

}  // namespace rmgr
