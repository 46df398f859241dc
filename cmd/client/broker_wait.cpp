#include "cmd/client/broker_wait.hpp"

#include <fmt/core.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "cmd/api/instance/join_token.hpp"
#include "cmd/api/instance/paths.hpp"
#include "cmd/io/socket.hpp"
#include "exec/process/processes.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr Duration check_interval = 1s;
constexpr Duration busy_timeout = 10s;

bool has_unread_request(int connection) {
    int bytes = 0;
    return ::ioctl(connection, SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

std::optional<Error> diagnose(const Instance& instance, int connection, bool overdue) {
    const pid_t pid = peer_of(connection).pid;
    const bool stopped = find_process(pid).value_or(Process{}).stopped;
    if (!stopped && !overdue) return std::nullopt;
    const std::string subject =
        fmt::format("the {} (pid {})", is_joined_worker(instance) ? "worker" : "broker", pid);
    const std::string_view as_root = instance.shared ? "as root, " : "";
    if (stopped) {
        return Error{ErrorKind::unreachable,
                     subject + " has not answered: it is stopped by a signal",
                     fmt::format("{}run 'kill -CONT {}' to continue it", as_root, pid)};
    }
    return Error{
        ErrorKind::unreachable,
        fmt::format("{} has not answered for {}", subject, format_duration(busy_timeout)),
        // A process outside our pid namespace has pid 0, which `kill` takes for our own group.
        pid == 0 ? "check whether its disk hangs"
                 : fmt::format("check whether its disk hangs; {}'kill -KILL {}' ends it without "
                               "harm to any job",
                               as_root, pid)};
}

// Helper processes have no user to tell, and must not wake up each second. `top` calls from a
// second thread, and must not write over its screen.
bool has_reader() {
    return ::gettid() == ::getpid() && !same_file("/proc/self/fd/2", "/dev/null");
}

}  // namespace

bool poll_broker(const Instance& instance, std::span<pollfd> sources, Deadline deadline) {
    // NOLINTNEXTLINE(*-non-const-global-variables): one message is enough for one silence
    static thread_local bool told = false;
    const pollfd& broker = sources.front();
    for (auto last_read = Clock::now(); !told && broker.fd >= 0;) {
        const Clock::time_point check_at = Clock::now() + check_interval;
        if (poll_until(sources, std::min(check_at, deadline.value_or(check_at)))) return true;
        if (!has_reader()) break;
        if (!has_unread_request(broker.fd)) last_read = Clock::now();
        if (const auto trouble =
                diagnose(instance, broker.fd, Clock::now() - last_read >= busy_timeout)) {
            write_all(STDERR_FILENO, fmt::format("rmgr: still waiting; {}\n", trouble->line()));
            told = true;
        }
        if (deadline && Clock::now() >= *deadline) return false;
    }
    const bool ready = poll_until(sources, deadline);
    told = told && broker.revents == 0;
    return ready;
}

void require_answer_on(const Instance& instance, int connection) {
    const auto start = Clock::now();
    while (!await_readable(connection, Clock::now() + 2 * check_interval)) {
        if (auto trouble = diagnose(instance, connection, Clock::now() - start >= busy_timeout))
            throw std::move(*trouble);
    }
}

}  // namespace rmgr
