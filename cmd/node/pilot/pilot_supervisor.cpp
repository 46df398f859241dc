#include "cmd/node/pilot/pilot_supervisor.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "cmd/api/instance/allocation.hpp"
#include "cmd/client/last_resort.hpp"
#include "cmd/io/json.hpp"
#include "cmd/io/notice.hpp"
#include "cmd/node/worker/remote/remote_worker.hpp"
#include "core/job/roles.hpp"
#include "core/messages/pilots.hpp"
#include "exec/cgroup/scope.hpp"
#include "exec/job/cleanup.hpp"
#include "exec/process/children.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

constexpr int max_crashes = 3;

PilotConfig read_config() {
    const auto given = variable(pilot_config_variable);
    ::unsetenv(pilot_config_variable);  // NOLINT(concurrency-mt-unsafe): one thread
    auto config = from_json<PilotConfig>(given ? *given : read_all(STDIN_FILENO).value_or(""));
    if (config.gpus_by_variable && variable("CUDA_VISIBLE_DEVICES"))
        config.settings.only_gpus = visible_gpus();
    if (config.life && !config.settings.memory)
        config.settings.memory = nodes_allocated_by(find_host_scheduler()).front().settings.memory;
    return config;
}

void clean_up(const Instance& instance) {
    end_executors(instance);
    remove_tree(instance.state);
}

[[noreturn]] void become_worker(const Instance& instance, const JoinOptions& join,
                                pid_t supervisor) {
    // A process group of its own protects the worker from a kill aimed at the batch job's group.
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    int code = 0;
    try {
        if (::getppid() == supervisor) run_pilot_worker(instance, join);
    } catch (const std::exception& failure) {
        code = report_failure(failure);
    }
    clean_up(instance);
    ::_exit(code);
}

}  // namespace

int pilot_main(std::span<const std::string> arguments) {
    std::vector<std::string> again{std::string{pilot_role}};
    again.insert(again.end(), arguments.begin(), arguments.end());
    prepare_own_cgroup(again);
    const auto began = Clock::now();
    PilotConfig config = read_config();
    // A site finds a job's processes by their ancestry, so we adopt our orphans.
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    set_process_name("rmgr-pilot");
    lift_soft_limits();
    // Grid Engine sends USR2 before it kills a job.
    const sigset_t signals = block_signals({SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR2});

    const std::string folder = make_temporary_folder("rmgr-pilot-");
    const Instance instance{folder, folder + "/config.toml", folder + "/socket"};
    config.settings.tmp_dir = folder;
    const JoinOptions join{
        config.addresses, config.name, JoinToken{config.public_key, config.secret},
        [&](NodeSettings& settings) { settings = config.settings; },
        PilotTimeouts{began, config.life, config.first_patience, config.patience}};
    int status = 0;
    bool ending = false;
    const pid_t supervisor = ::getpid();
    for (int crashes = 0; crashes <= max_crashes && !ending; ++crashes) {
        const pid_t worker = ::fork();
        if (worker < 0) break;
        if (worker == 0) become_worker(instance, join, supervisor);
        status = await_child(worker, signals, [&](const siginfo_t& /*signal*/) {
            ending = true;
            ::kill(worker, SIGTERM);
        });
        if (WIFEXITED(status)) break;
    }
    clean_up(instance);
    return shell_code_of(status);
}

}  // namespace rmgr
