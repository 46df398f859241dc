#include "exec/launcher/launcher.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "exec/launcher/helper.hpp"
#include "exec/launcher/protocol.hpp"

namespace rmgr::launcher {
namespace {

// These are above the agent's descriptors, so that setting those up overwrites nothing.
constexpr int socket_fd = agent_descriptors;
constexpr int lock_fd = socket_fd + 1;

// Leaves /dev/null on the lowest descriptors, then the two given, and nothing else.
bool keep_only(int socket, int lock) {
    socket = ::fcntl(socket, F_DUPFD, lock_fd + 1);
    lock = ::fcntl(lock, F_DUPFD, lock_fd + 1);
    const int null = ::open("/dev/null", O_RDWR);
    for (int target = 0; target < socket_fd; ++target) {
        if (::dup2(null, target) < 0) return false;
    }
    return ::dup3(socket, socket_fd, O_CLOEXEC) >= 0 && ::dup3(lock, lock_fd, O_CLOEXEC) >= 0 &&
           ::close_range(lock_fd + 1, ~0U, 0) == 0;
}

// Only KILL or the end of its socket can stop the launcher or a helper.
void block_signals() {
    for (int signal = 1; signal < NSIG; ++signal) static_cast<void>(std::signal(signal, SIG_DFL));
    sigset_t all{};
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

}  // namespace

void serve(int socket, int lock, const Settings& settings) noexcept {
    if (!keep_only(socket, lock) || ::setsid() < 0 || ::chdir("/") != 0) ::_exit(1);
    ::prctl(PR_SET_NAME, "rmgr-launcher");
    block_signals();
    static_cast<void>(std::signal(SIGCHLD, SIG_IGN));  // the kernel reaps the helpers
    std::array<std::byte, 1> byte{};
    for (std::vector<int> given; receive_packet(socket_fd, byte, given) > 0;) {
        if (given.size() == 1 && ::fork() == 0) {
            ::close(socket_fd);
            ::close(lock_fd);
            static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
            run_helper(given.front(), settings);
            ::_exit(0);
        }
        for (const int descriptor : given) ::close(descriptor);
    }
    // The kernel refuses to remove the cgroup while any job is left.
    for (const std::string& folder : settings.cgroups.folders) ::rmdir(folder.c_str());
    ::_exit(0);
}

}  // namespace rmgr::launcher
