#include "exec/job/terminal_leader.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/job/roles.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/system/polling.hpp"

namespace rmgr {
namespace {

constexpr int job_pidfd = STDERR_FILENO + 1;

void bring_to_foreground(pid_t process) {
    ::setpgid(process, process);
    ::tcsetpgrp(STDIN_FILENO, process);
}

}  // namespace

bool fork_from_terminal_leader(pid_t& job) {
    block_all_signals();
    const long pid = ::syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (pid < 0) return false;
    if (pid == 0) {
        bring_to_foreground(::getpid());
        return true;
    }
    job = static_cast<pid_t>(pid);
    // No other descriptor is open, so this one gets the number that the role expects.
    ::fcntl(open_pidfd(job).release(), F_SETFD, 0);
    // NOLINTNEXTLINE(*-suspicious-stringview-data-usage): it is a literal
    ::execle("/proc/self/exe", "rmgr", terminal_leader_role.data(), nullptr, nullptr);
    ::_exit(1);
}

int terminal_leader_main(std::span<const std::string> /*arguments*/) {
    if (::getsid(0) != ::getpid()) throw role_misused();
    set_process_name("rmgr-terminal");
    const UniqueFd signals = open_signal_fd({SIGHUP});
    std::array sources{pollfd{job_pidfd, POLLIN}, pollfd{signals.get(), POLLIN}};
    while (poll_until(sources) && sources.front().revents == 0) {
        // Only the leader is told that the terminal has gone.
        signalfd_siginfo received{};
        if (::read(signals.get(), &received, sizeof received) <= 0 ||
            received.ssi_code != SI_KERNEL)
            continue;
        send_signal(job_pidfd, SIGHUP);
        send_signal(job_pidfd, SIGCONT);
    }
    bring_to_foreground(::getpid());
    return 0;
}

}  // namespace rmgr
