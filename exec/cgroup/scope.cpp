#include "exec/cgroup/scope.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "exec/cgroup/layout.hpp"
#include "exec/cgroup/login_session.hpp"
#include "exec/cgroup/mounts.hpp"
#include "exec/process/clone.hpp"
#include "exec/process/processes.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/polling.hpp"
#include "exec/system/systemd.hpp"

namespace rmgr {
namespace {

// This variable is set across the exec, so that we do not ask again and again for a scope that we
// fail to recognise. Its value is the descriptor of the session holder, or -1.
constexpr const char* asked_variable = "RMGR_ASKED_FOR_SCOPE";
constexpr Duration probe_timeout = std::chrono::seconds{5};

bool is_inside_a_job() {
    constexpr std::array signs{"RM_JOB_ID",         "SLURM_JOB_ID",   "SGE_TASK_ID",
                               "SGE_JOB_SPOOL_DIR", "_CONDOR_JOB_AD", "_CONDOR_SLOT",
                               "FLUX_JOB_ID",       "PBS_JOBID",      "LSB_JOBID"};
    return std::ranges::any_of(signs, [](const char* name) { return variable(name).has_value(); });
}

bool needs_scope() {
    const std::vector<OwnCgroup> own = own_cgroups();
    const auto unified = std::ranges::find_if(own, &OwnCgroup::unified);
    const auto on_v1 = [](const OwnCgroup& cgroup) { return cgroup.has("memory"); };
    if (unified == own.end() || std::ranges::any_of(own, on_v1)) return false;
    if (unified->name.find("/rmgr-") != std::string::npos) return false;
    // If we are alone in our unit, somebody has made it for the broker and expects to find it
    // there.
    const bool alone = members_of(unified->folder) == std::vector{::getpid()};
    const bool service = unified->name.ends_with(".service");
    return !alone || (!service && ::access(unified->folder.c_str(), W_OK) != 0);
}

std::string new_scope_name() {
    return "rmgr-" + random_hex(6) + ".scope";
}

std::vector<std::string> in_new_scope(const std::string& name,
                                      const std::vector<std::string>& command) {
    std::vector<std::string> words{"systemd-run",
                                   ::geteuid() == 0 ? "--system" : "--user",
                                   "--scope",
                                   "--quiet",
                                   "--collect",
                                   "--property=Delegate=yes",
                                   "--description=rmgr and its jobs",
                                   "--unit=" + name,
                                   "--"};
    words.insert(words.end(), command.begin(), command.end());
    return words;
}

int run_silently(void* argument) {
    const std::vector<char*>& words = *static_cast<std::vector<char*>*>(argument);
    const int null = ::open("/dev/null", O_RDWR | O_CLOEXEC);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(null, fd);
    ::execvp(words.front(), words.data());
    return 127;
}

// Our own exec cannot be undone, so another process tries systemd-run first.
bool scopes_work() {
    const std::vector<std::string> command = in_new_scope(new_scope_name(), {"/bin/sh", "-c", ":"});
    std::vector<char*> words = pointers_to(command);
    const auto probe = clone_child({run_silently, &words});
    if (!probe) return false;
    if (!await_readable(probe->pidfd.get(), Clock::now() + probe_timeout))
        send_signal(probe->pidfd.get(), SIGKILL);
    int status = 0;
    return ::waitpid(probe->pid, &status, 0) == probe->pid && status == 0;
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): only the main thread
void prepare_own_cgroup(const std::vector<std::string>& arguments) {
    if (const auto holder = variable(asked_variable)) {
        watch_scope_of(::getpid(), UniqueFd{static_cast<int>(parse_integer(*holder).value_or(-1))});
        ::unsetenv(asked_variable);
        return;
    }
    if (!systemd_is_running() || is_inside_a_job() || !needs_scope()) return;
    if (::geteuid() != 0 && !user_scope_lasts_as_long()) return;
    const std::string executable = own_executable();
    if (!path_exists(executable) || !scopes_work()) return;

    const std::string name = new_scope_name();
    const UniqueFd holder = ::geteuid() == 0 ? UniqueFd{} : start_session_holder(name);
    if (holder) ::fcntl(holder.get(), F_SETFD, 0);
    std::vector<std::string> command = in_new_scope(name, {executable});
    command.insert(command.end(), arguments.begin(), arguments.end());
    ::setenv(asked_variable, std::to_string(holder.get()).c_str(), 1);
    ::execvp(command.front().c_str(), pointers_to(command).data());
    ::unsetenv(asked_variable);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace rmgr
