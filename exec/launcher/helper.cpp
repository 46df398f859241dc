#include "exec/launcher/helper.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "exec/launcher/protocol.hpp"

namespace rmgr::launcher {
namespace {

using Step = Report::Step;

void send_report(int socket, const Report& report) {
    send_packet(socket, std::as_bytes(std::span{&report, 1}), {});
}

// Programs reopen their terminal by name. Only a terminal that the service user created is handed
// over.
void hand_over_terminal(int stream, uid_t from, uid_t to) {
    struct statfs system{};
    struct stat status{};
    if (::fstatfs(stream, &system) != 0 || system.f_type != DEVPTS_SUPER_MAGIC) return;
    if (::fstat(stream, &status) != 0 || !S_ISCHR(status.st_mode) || status.st_uid != from) return;
    [[maybe_unused]] const int result = ::fchown(stream, to, status.st_gid);
}

// Runs in a new child. Only the job agent, which runs as the user, touches the user's files.
Step become_agent(const Request& request, std::span<const int> given, const Settings& settings) {
    const std::optional<Account> account = find_account(request.user.data());
    if (!account) return Step::account;
    if (!settings.allowed.includes(*account)) return Step::policy;
    const char* cgroup = request.cgroup.data();
    if (!settings.cgroups.close_devices(cgroup, std::span{request.numbers}.first(request.count)))
        return Step::devices;
    if (!settings.cgroups.join(cgroup)) return Step::cgroup;
    hand_over_terminal(given.front(), settings.allowed.service, account->uid);
    const int program = ::open("/proc/self/exe", O_PATH | O_CLOEXEC);
    if (::setsid() < 0 || !become(*account)) return Step::identity;

    for (int target = 0; const int source : given) {
        if (::dup2(source, target++) < 0) return Step::program;
    }
    // Looking up the user may have left a descriptor open, which the agent must not inherit.
    if (::close_range(agent_descriptors, ~0U, CLOSE_RANGE_CLOEXEC) != 0) return Step::program;
    std::string name = "rmgr";
    std::string role = agent_role;
    const std::array<char*, 3> words{name.data(), role.data(), nullptr};
    ::fexecve(program, words.data(), &words.back());
    return Step::program;
}

void start(int socket, const Request& request, std::span<const int> given,
           const Settings& settings) {
    const pid_t pid = ::fork();
    if (pid == 0) {
        const Step step = become_agent(request, given, settings);
        send_report(socket, {Report::Kind::refused, step, ::getpid(), errno});
        ::_exit(1);
    }
    send_report(socket, pid > 0 ? Report{Report::Kind::started, {}, pid, ::getpid()}
                                : Report{Report::Kind::refused, Step::fork, 0, errno});
}

// Signals only the cgroup's members and our own children. A pidfd is opened first, so that the pid
// cannot be reused after the check.
int send_signals(const Request& request, const Cgroups& cgroups) {
    std::vector<std::pair<pid_t, int>> held;
    for (const std::uint32_t pid : std::span{request.numbers}.first(request.count))
        held.emplace_back(pid, ::syscall(SYS_pidfd_open, pid, 0));
    const std::set<pid_t> members = cgroups.members(request.cgroup.data());
    int count = 0;
    for (const auto& [pid, pidfd] : held) {
        if (pidfd < 0) continue;
        siginfo_t child{};
        if (members.contains(pid) || ::waitid(P_PID, static_cast<id_t>(pid), &child,
                                              WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
            ::syscall(SYS_pidfd_send_signal, pidfd, request.signal, nullptr, 0);
            ++count;
        }
        ::close(pidfd);
    }
    return count;
}

bool handle_order(int socket, const Settings& settings) {
    std::array<std::byte, sizeof(Request) + 1> bytes{};  // the extra byte reveals a longer packet
    std::vector<int> given;
    const std::size_t size = receive_packet(socket, bytes, given);
    const auto request = parse_request(std::span{bytes}.first(size), given.size());
    if (!request) return false;
    if (request->verb == Verb::start) {
        start(socket, *request, given, settings);
    } else {
        send_report(socket,
                    {Report::Kind::signalled, {}, 0, send_signals(*request, settings.cgroups)});
    }
    for (const int descriptor : given) ::close(descriptor);
    return true;
}

void report_exits(int socket, int signals) {
    signalfd_siginfo received{};
    if (::read(signals, &received, sizeof received) < 0) return;
    Report report{Report::Kind::ended};
    while ((report.pid = ::wait4(-1, &report.value, WNOHANG | __WALL, &report.used)) > 0)
        send_report(socket, report);
}

}  // namespace

void run_helper(int socket, const Settings& settings) {
    ::prctl(PR_SET_NAME, "rmgr-helper");
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t children{};
    ::sigemptyset(&children);
    ::sigaddset(&children, SIGCHLD);
    const int signals = ::signalfd(-1, &children, SFD_CLOEXEC);
    std::array<pollfd, 2> ready{{{signals, POLLIN, 0}, {socket, POLLIN, 0}}};
    while (signals >= 0 && ::poll(ready.data(), ready.size(), -1) > 0) {
        if (ready[0].revents != 0) report_exits(socket, signals);
        if (ready[1].revents != 0 && !handle_order(socket, settings)) return;
    }
}

}  // namespace rmgr::launcher
