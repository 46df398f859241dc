#include "exec/process/children.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "core/text.hpp"
#include "exec/process/clone.hpp"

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

Child spawn_program(const std::vector<std::string>& command,
                    const std::vector<std::string>& environment, const std::array<int, 3>& streams,
                    bool own_session) {
    posix_spawn_file_actions_t actions{};
    ::posix_spawn_file_actions_init(&actions);
    for (int target = 0; const int source : streams)
        ::posix_spawn_file_actions_adddup2(&actions, source, target++);
    posix_spawnattr_t attributes{};
    ::posix_spawnattr_init(&attributes);  // its mask of signals is empty
    ::posix_spawnattr_setflags(
        &attributes,
        static_cast<short>(POSIX_SPAWN_SETSIGMASK | (own_session ? POSIX_SPAWN_SETSID : 0)));
    pid_t pid = 0;
    const int code = ::posix_spawnp(&pid, command.front().c_str(), &actions, &attributes,
                                    pointers_to(command).data(), pointers_to(environment).data());
    ::posix_spawn_file_actions_destroy(&actions);
    if (code != 0) throw system_failure("cannot run " + printable(command.front()), code);
    return {pid, UniqueFd{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))}};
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

sigset_t block_signals(std::initializer_list<int> signals) {
    sigset_t set{};
    for (const int number : signals) {
        if (number == SIGCHLD) static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
        struct sigaction action{};
        ::sigaction(number, nullptr, &action);
        if (action.sa_handler != SIG_IGN) ::sigaddset(&set, number);
    }
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    return set;
}

void detach_from_terminal() {
    ::setsid();
    const UniqueFd nothing{::open("/dev/null", O_RDWR | O_CLOEXEC)};
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
        ::dup2(nothing.get(), stream);
}

std::vector<std::string> own_environment() {
    std::vector<std::string> all;
    // NOLINTNEXTLINE(*-pointer-arithmetic): it ends in a null pointer
    for (char* const* entry = environ; *entry != nullptr; ++entry) all.emplace_back(*entry);
    return all;
}

std::string own_executable() {
    constexpr std::string_view mark = " (deleted)";
    std::string path = std::filesystem::read_symlink("/proc/self/exe");
    if (path.ends_with(mark)) path.resize(path.size() - mark.size());
    return path;
}

std::vector<std::string> visible_gpus() {
    const std::string list = variable("CUDA_VISIBLE_DEVICES").value_or("");
    std::vector<std::string> cards;
    for (const std::string_view card : split(list, ',')) {
        if (!trim(card).empty()) cards.emplace_back(trim(card));
    }
    return cards;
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
