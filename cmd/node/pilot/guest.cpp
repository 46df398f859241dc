// A guest is two processes, so that either can clear up when the other is killed.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "cmd/api/instance/allocation.hpp"
#include "cmd/client/last_resort.hpp"
#include "cmd/io/json.hpp"
#include "cmd/io/notice.hpp"
#include "cmd/node/pilot/roles.hpp"
#include "cmd/node/worker/joined/joined_worker.hpp"
#include "core/job/roles.hpp"
#include "core/messages/pilots.hpp"
#include "exec/cgroup/scope.hpp"
#include "exec/process/children.hpp"
#include "exec/process/self.hpp"
#include "exec/removal.hpp"

namespace rmgr {
namespace {

constexpr int most_crashes = 3;

GuestOrder read_order() {
    const auto given = variable(guest_variable);
    ::unsetenv(guest_variable);  // NOLINT(concurrency-mt-unsafe): one thread
    auto order = from_json<GuestOrder>(given ? *given : read_all(STDIN_FILENO).value_or(""));
    if (order.gpus_by_variable && variable("CUDA_VISIBLE_DEVICES"))
        order.settings.only_gpus = visible_gpus();
    if (order.life && !order.settings.memory)
        order.settings.memory = plots_given_by(find_landlord()).front().settings.memory;
    return order;
}

void clear_up(const Instance& instance) {
    end_executors(instance);
    remove_tree(instance.state);
}

[[noreturn]] void become_worker(const Instance& instance, const JoinPlan& plan, pid_t keeper) {
    // Out of reach of a kill that is aimed at the batch job's process group.
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    int code = 0;
    try {
        if (::getppid() == keeper) run_guest_worker(instance, plan);
    } catch (const std::exception& failure) {
        code = report_failure(failure);
    }
    clear_up(instance);
    ::_exit(code);
}

}  // namespace

int guest_main(std::span<const std::string> arguments) {
    std::vector<std::string> again{std::string{guest_role}};
    again.insert(again.end(), arguments.begin(), arguments.end());
    prepare_own_cgroup(again);
    const auto began = Clock::now();
    GuestOrder order = read_order();
    // A site finds a job's processes by their ancestry.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    set_process_name("rmgr-pilot");
    lift_soft_limits();
    // Grid Engine warns with USR2.
    const sigset_t signals = block_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR2});

    const std::string folder = make_temporary_folder("rmgr-pilot-");
    const Instance instance{folder, folder + "/config.toml", folder + "/socket"};
    order.settings.tmp_dir = folder;
    const JoinPlan plan{order.addresses, order.name, JoinToken{order.public_key, order.secret},
                        [&](NodeSettings& settings) { settings = order.settings; },
                        Stint{began, order.life, order.first_patience, order.patience}};
    int status = 0;
    bool ending = false;
    const pid_t keeper = ::getpid();
    for (int crashes = 0; crashes <= most_crashes && !ending; ++crashes) {
        const pid_t worker = ::fork();
        if (worker < 0) break;
        if (worker == 0) become_worker(instance, plan, keeper);
        status = await_child(worker, signals, [&](const siginfo_t& /*signal*/) {
            ending = true;
            ::kill(worker, SIGTERM);
        });
        if (WIFEXITED(status)) break;
    }
    clear_up(instance);
    return shell_code_of(status);
}

}  // namespace rmgr
