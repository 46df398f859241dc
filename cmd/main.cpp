// Lists the commands and the roles, and picks one. Every rmgr process is this one executable.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/broker/broker_main.hpp"
#include "cmd/cli/command_line/command_table.hpp"
#include "cmd/cli/command_line/complete.hpp"
#include "cmd/cli/command_line/dispatch.hpp"
#include "cmd/cli/command_line/help.hpp"
#include "cmd/cli/command_line/manual.hpp"
#include "cmd/cli/commands/all.hpp"
#include "cmd/cli/rm/stand_in.hpp"
#include "cmd/client/pruner.hpp"
#include "cmd/client/restarter.hpp"
#include "cmd/compat/foreign_file.hpp"
#include "cmd/compat/gridengine/commands/commands.hpp"
#include "cmd/compat/htcondor/commands/commands.hpp"
#include "cmd/compat/htcondor/dialect.hpp"
#include "cmd/compat/links.hpp"
#include "cmd/compat/slurm/commands/commands.hpp"
#include "cmd/compat/slurm/dialect.hpp"
#include "cmd/compat/starter.hpp"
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
#include "cmd/web/command.hpp"
#include "core/job/roles.hpp"
#include "exec/cgroup/login_session.hpp"
#include "exec/job/cleanup.hpp"
#include "exec/job/terminal_leader.hpp"
#include "exec/launcher/protocol.hpp"

namespace rmgr {
namespace {

const cli::CommandTable& command_table() {
    using namespace cli;
    static const CommandTable table{
        {"Everyday",
         {{"submit", "Queue a job and print its id",
           [] { return submit_command(compat::submit_foreign_file); }},
          {"run", "Run a job in the foreground", run_command},
          {"queue", "List the jobs that are waiting or running", queue_command},
          {"history", "List the jobs that have ended", history_command},
          {"logs", "Print or follow a job's output", logs_command},
          {"show", "Show a job's details, and why it failed", show_command},
          {"why", "Explain why a job is waiting, and what would start it", why_command},
          {"wait", "Wait for jobs to end", wait_command},
          {"cancel", "Cancel waiting or running jobs", cancel_command}}},
        {"Change jobs",
         {{"edit", "Change a job's options or command", edit_command},
          {"retry", "Run failed jobs or tasks again", retry_command},
          {"hold", "Keep pending jobs from starting", hold_command},
          {"release", "Let held jobs start", release_command},
          {"pause", "Freeze running jobs and free their CPUs", pause_command},
          {"resume", "Let paused jobs continue", resume_command},
          {"signal", "Send a signal to running jobs", signal_command}}},
        {"Monitor",
         {{"top", "Watch the jobs and the machines in a terminal", top_command},
          {"web", "Serve a dashboard, a REST API and metrics", web::web_command},
          {"events", "List or follow what happens to jobs", events_command},
          {"usage", "Show how much each user has booked", usage_command},
          {"simulate", "Compare scheduling policies on past jobs", simulate_command}}},
        {"Inside a job",
         {{"launch", "Start a program on the nodes of the current job", launch_command},
          {"instance", "Run a command with a private queue", instance_command}}},
        {"Machines",
         {{"resource", "List, drain or reserve CPUs, memory and GPUs", resource_command},
          {"worker", "Run jobs here for a broker on another machine", worker_command},
          {"token", "Create, list or revoke tokens that let machines join", token_command},
          {"pilot", "Manage the machines borrowed from other clusters", pilot_command}}},
        {"Broker",
         {{"status", "Show the broker's state and load", status_command},
          {"start", "Start the broker in the background", start_command},
          {"stop", "Stop the broker; running jobs continue", stop_command},
          {"restart", "Restart the broker, for example after an upgrade", restart_command},
          {"broker", "Run the broker in the foreground", broker_command},
          {"uri", "Print the broker's address, for programs", uri_command}}},
        {"Maintenance",
         {{"config", "Show, change or reload the settings", config_command},
          {"doctor", "Check the installation and suggest fixes", doctor_command},
          {"setup", "Share this machine, or install other systems' commands",
           [] { return setup_command(compat::links_subcommand()); }},
          {"backup", "Copy the database to a new file", backup_command},
          {"prune", "Delete ended jobs and their default logs", prune_command},
          {"shell-init", "Make 'rm submit' work in an interactive shell", shell_init_command},
          {"help", "Explain a command or a topic", [] { return help_command(command_table()); }}}},
        compat::slurm_commands(),
        compat::gridengine_commands(),
        compat::htcondor_commands(),
    };
    return table;
}

template <auto main>
int with_commands(std::span<const std::string> arguments) {
    return main(command_table(), arguments);
}

using Main = int (*)(std::span<const std::string>);

struct Role {
    std::string_view word;
    Main main;
};

constexpr std::array roles{
    Role{broker_role, broker_main},
    Role{worker_role, worker_main},
    Role{executor_role, executor_main},
    Role{complete_role, with_commands<cli::complete_main>},
    Role{guard_role, with_commands<cli::guard_main>},
    Role{manual_role, with_commands<cli::manual_main>},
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
    Role{event_log_writer_role, compat::htcondor::event_log_writer_main},
    Role{slurm_task_role, compat::slurm::task_main},
};

// Otherwise a socket or the database could become descriptor 1, and be printed into.
void fill_standard_descriptors() {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
        if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
    }
}

int run_role(std::span<const std::string> argv) {
    if (argv.empty()) return cli::command_line_main(command_table(), {});
    const auto arguments = argv.subspan(1);
    // Only a search of PATH leaves the name bare; `build/rm` is plainly ours.
    if (argv.front() == "rm") return cli::stand_in_main(command_table(), arguments);
    const std::string name = argv.front().substr(argv.front().rfind('/') + 1);
    if (const cli::CommandEntry* link = cli::find_command(command_table(), name);
        link != nullptr && link->define().is_foreign) {
        std::vector<std::string> words{argv.begin(), argv.end()};
        words.front() = name;
        return cli::command_line_main(command_table(), words);
    }
    for (const Role& role : roles) {
        if (!arguments.empty() && arguments.front() == role.word) {
            return role.main(arguments.subspan(1));
        }
    }
    return cli::command_line_main(command_table(), arguments);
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
