#include "exec/process/children.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/base/text.hpp"
#include "exec/process/clone.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"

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
    // Each source is first moved out of the range that is about to be overwritten.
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

// This calls the kernel directly, because glibc refuses to change the two signals that it reserves.
void restore_signals() {
    const std::array<unsigned long, 8> default_action{};
    for (int signal = 1; signal < NSIG; ++signal) {
        ::syscall(SYS_rt_sigaction, signal, default_action.data(), nullptr, NSIG / 8);
    }
    unblock_all_signals();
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
    const sigset_t before = block_all_signals();
    std::optional<Child> child = clone_child({become_daemon, &plan});
    const int code = child ? *plan.failure : errno;
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);

    if (child && code == 0) return std::move(*child);
    if (child) ::waitpid(child->pid, nullptr, 0);
    throw_failure("cannot start another process of rmgr", code);
}

Child spawn_program(const std::vector<std::string>& command,
                    const std::vector<std::string>& environment, const std::array<int, 3>& streams,
                    bool own_session) {
    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    for (int target = 0; const int source : streams)
        ::posix_spawn_file_actions_adddup2(&actions, source, target++);
    posix_spawnattr_t attributes{};
    ::posix_spawnattr_init(&attributes);  // this leaves the signal mask empty
    ::posix_spawnattr_setflags(
        &attributes,
        static_cast<short>(POSIX_SPAWN_SETSIGMASK | (own_session ? POSIX_SPAWN_SETSID : 0)));
    pid_t pid = 0;
    const int code = ::posix_spawnp(&pid, command.front().c_str(), &actions, &attributes,
                                    pointers_to(command).data(), pointers_to(environment).data());
    ::posix_spawn_file_actions_destroy(&actions);
    if (code != 0) throw system_failure("cannot run " + printable(command.front()), code);
    return {pid, open_pidfd(pid)};
}

int run_program(const std::vector<std::string>& command) {
    const Child child =
        spawn_program(command, own_environment(), {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
    int status = 0;
    ::waitpid(child.pid, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

int shell_code_of(int status) {
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

pid_t in_child(const std::function<void()>& action, int kept) {
    const pid_t pid = ::fork();
    if (pid != 0) return pid;
    constexpr unsigned first = STDERR_FILENO + 1;
    const auto spared = static_cast<unsigned>(std::max<int>(kept, STDERR_FILENO));
    if (spared > first) ::close_range(first, spared - 1, 0);
    ::close_range(spared + 1, ~0U, 0);
    try {
        action();
    } catch (const std::exception&) {
        ::_exit(1);
    }
    ::_exit(0);
}

ConnectedChild in_connected_child(const std::function<void(int socket)>& action, int type) {
    auto pair = socket_pair(type);
    const int theirs = pair.second.get();
    return {in_child([&] { action(theirs); }, theirs), std::move(pair.first)};
}

int await_child(pid_t child, const sigset_t& signals,
                const std::function<void(const siginfo_t&)>& on_signal) {
    for (;;) {
        if (siginfo_t signal{}; ::sigwaitinfo(&signals, &signal) > 0 && signal.si_signo != SIGCHLD)
            on_signal(signal);
        int status = 0;
        for (pid_t pid = 1; pid > 0;) {
            pid = ::waitpid(-1, &status, WNOHANG);
            if (pid == child) return status;
        }
    }
}

}  // namespace rmgr
