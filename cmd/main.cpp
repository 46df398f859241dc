// Picks the role. Everything that rmgr runs is this one executable.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/broker/broker_main.hpp"
#include "cmd/cli/command_line/catalogue.hpp"
#include "cmd/cli/command_line/complete.hpp"
#include "cmd/cli/command_line/dispatch.hpp"
#include "cmd/cli/command_line/manual.hpp"
#include "cmd/cli/rm/stand_in.hpp"
#include "cmd/client/pruner.hpp"
#include "cmd/client/restarter.hpp"
#include "cmd/compat/htcondor/dialect.hpp"
#include "cmd/compat/slurm/dialect.hpp"
#include "cmd/io/notice.hpp"
#include "cmd/node/executor/executor.hpp"
#include "cmd/node/executor/job_agent.hpp"
#include "cmd/node/executor/script_runner.hpp"
#include "cmd/node/pilot/pilot_supervisor.hpp"
#include "cmd/node/pilot/submitter.hpp"
#include "cmd/node/ranks/rank_server.hpp"
#include "cmd/node/transfer/transfer_agent.hpp"
#include "cmd/node/worker/gpu_probe.hpp"
#include "cmd/node/worker/worker_main.hpp"
#include "cmd/web/answers/log_reader.hpp"
#include "core/job/roles.hpp"
#include "exec/cgroup/login_session.hpp"
#include "exec/job/cleanup.hpp"
#include "exec/job/terminal_leader.hpp"
#include "exec/launcher/protocol.hpp"

namespace rmgr {
namespace {

using Main = int (*)(std::span<const std::string>);

struct Role {
    std::string_view word;
    Main main;
};

constexpr std::array roles{
    Role{broker_role, broker_main},
    Role{worker_role, worker_main},
    Role{executor_role, executor_main},
    Role{complete_role, cli::complete_main},
    Role{guard_role, cli::guard_main},
    Role{manual_role, cli::manual_main},
    Role{gpu_probe_role, gpu_probe_main},
    Role{pruner_role, pruner_main},
    Role{restarter_role, restarter_main},
    Role{launcher::agent_role, job_agent_main},
    Role{log_reader_role, web::log_reader_main},
    Role{session_holder_role, session_holder_main},
    Role{terminal_leader_role, terminal_leader_main},
    Role{cleanup_role, cleanup_main},
    Role{transfer_agent_role, transfer_agent_main},
    Role{stager_role, transfer_agent_main},
    Role{script_runner_role, script_runner_main},
    Role{rank_server_role, rank_server_main},
    Role{pilot_submitter_role, pilot_submitter_main},
    Role{pilot_role, pilot_main},
    Role{site_registration_role, site_registration_main},
    Role{starter_role, compat::starter_main},
    Role{event_log_writer_role, compat::htcondor::watcher_main},
    Role{slurm_task_role, compat::slurm::task_main},
};

// Otherwise a socket or the database could become descriptor 1, and be printed into.
void fill_standard_descriptors() {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
        if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
    }
}

int run_role(std::span<const std::string> argv) {
    if (argv.empty()) return cli::command_line_main({});
    const auto arguments = argv.subspan(1);
    // Only a search of PATH leaves the name bare; `build/rm` is plainly ours.
    if (argv.front() == "rm") return cli::stand_in_main(arguments);
    const std::string name = argv.front().substr(argv.front().rfind('/') + 1);
    if (const cli::CommandEntry* link = cli::find_command(name);
        link != nullptr && link->define().is_foreign) {
        std::vector<std::string> words{argv.begin(), argv.end()};
        words.front() = name;
        return cli::command_line_main(words);
    }
    for (const Role& role : roles) {
        if (!arguments.empty() && arguments.front() == role.word) {
            return role.main(arguments.subspan(1));
        }
    }
    return cli::command_line_main(arguments);
}

}  // namespace
}  // namespace rmgr

int main(int argc, char** argv) {
    rmgr::fill_standard_descriptors();
    try {
        return rmgr::run_role(std::vector<std::string>(argv, argv + argc));
    } catch (const std::exception& failure) {
        return rmgr::report_failure(failure);
    }
}
