#include "cmd/client/last_resort.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <set>

#include "cmd/api/instance/spool.hpp"
#include "cmd/client/broker_start.hpp"
#include "cmd/io/link.hpp"
#include "cmd/io/socket.hpp"
#include "core/job/roles.hpp"
#include "core/messages/worker.hpp"
#include "exec/process/children.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/polling.hpp"

namespace rmgr {
namespace {

Frame next_frame(Link& worker) {
    if (auto frame = await_frame(worker)) return std::move(*frame);
    throw Error{ErrorKind::system, "the worker died before all jobs had ended",
                "run 'rmgr stop --cancel' again"};
}

void cancel_all(Link worker) {
    const auto hello = next_frame(worker).as<WorkerHello>();
    for (const AttemptKey& key : hello.attempts)
        worker.send(DesiredStateOrder{key, DesiredState::cancel});
    std::set<AttemptKey> running(hello.attempts.begin(), hello.attempts.end());
    while (!running.empty()) {
        const Frame frame = next_frame(worker);
        if (frame.is<ResultReport>()) running.erase(frame.as<ResultReport>().key);
    }
}

}  // namespace

void end_executors(const Instance& instance) {
    std::vector<UniqueFd> executors;
    for (const auto& [name, found] : Spool{instance.spool()}.running_executors()) {
        UniqueFd process = open_pidfd(found.pid);
        if (!process || !find_process(found.pid).value_or(Process{}).same_as(found)) continue;
        send_signal(process.get(), SIGTERM);
        executors.push_back(std::move(process));
    }
    for (const UniqueFd& process : executors) await_readable(process.get());
}

void cancel_without_broker(const Instance& instance) {
    if (!path_exists(instance.broker_lock())) return;  // No broker has ever run.
    const PrivateFiles private_files;
    const UniqueFd lock = claim_instance(instance);
    if (!lock) {
        throw Error{ErrorKind::refused, "another command has started a broker meanwhile",
                    "run 'rmgr stop --cancel' again"};
    }
    ::unlink(instance.socket.c_str());
    lift_soft_limits();
    auto [ours, theirs] = socket_pair();
    const Child worker = spawn_self({std::string{worker_role}, instance.spool()},
                                    std::array{-1, -1, STDERR_FILENO, theirs.get()});
    theirs.reset();
    cancel_all(Link{std::move(ours)});
    ::waitpid(worker.pid, nullptr, 0);
}

}  // namespace rmgr
