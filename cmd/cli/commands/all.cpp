#include "cmd/cli/commands/all.hpp"

#include <array>
#include "cmd/compat/commands.hpp"

namespace rmgr::cli {

std::span<const CommandEntry> all_commands() {
    static constexpr auto commands = std::to_array<CommandEntry>({
        {"submit", "Start work", "Queue a job and print its id", submit_command},
        {"run", "Start work", "Run a job in the foreground", run_command},

        {"launch", "Start work", "Start ranks on the nodes of the current job", launch_command},
        {"queue", "Look", "List unfinished jobs", queue_command},
        {"history", "Look", "List ended jobs", history_command},
        {"show", "Look", "Describe a job, and why it waits or failed", show_command},
        {"why", "Look", "Say what a job waits for, and what would start it", why_command},
        {"logs", "Look", "Print or follow a job's output", logs_command},
        {"wait", "Look", "Wait for jobs to end", wait_command},
        {"events", "Look", "List or follow what happens to jobs", events_command},
        {"usage", "Look", "Show what each user has booked, beside their share", usage_command},
        {"top", "Look", "Watch the jobs and the machine, live", top_command},

        {"cancel", "Change", "End jobs, with all their processes", cancel_command},
        {"signal", "Change", "Send a signal to running jobs", signal_command},
        {"hold", "Change", "Keep pending jobs from starting", hold_command},
        {"release", "Change", "Let held jobs start", release_command},
        {"pause", "Change", "Freeze running jobs and free their CPUs", pause_command},
        {"resume", "Change", "Let paused jobs go on", resume_command},
        {"edit", "Change", "Change a job without losing its place", edit_command},
        {"retry", "Change", "Run failed tasks again", retry_command},

        {"resource", "Resources", "List the hardware and who holds it, drain or reserve some",
         resource_command},

        {"broker", "Instance", "Run the broker in the foreground", broker_command},
        {"start", "Instance", "Start the broker in the background", start_command},
        {"stop", "Instance", "Stop the broker; running jobs run on", stop_command},
        {"restart", "Instance", "Replace the broker, as after an upgrade", restart_command},
        {"status", "Instance", "Show the broker, its load and what it enforces", status_command},
        {"uri", "Instance", "Print where programs can reach the broker", uri_command},
        {"doctor", "Instance", "Check the set-up and suggest remedies", doctor_command},
        {"config", "Instance", "Print, locate, check or reload the configuration", config_command},
        {"backup", "Instance", "Copy the database to a new file", backup_command},
        {"prune", "Instance", "Forget ended jobs and remove their default logs", prune_command},
        {"setup", "Instance", "Share this machine, or link other systems' commands", setup_command},
        {"instance", "Instance", "Run a command with a private queue of its own", instance_command},

        {"worker", "Pool", "Run jobs here for a broker on another machine", worker_command},
        {"token", "Pool", "Make, list or revoke what lets a machine join", token_command},
        {"pilot", "Pool", "See and steer the machines borrowed from other clusters", pilot_command},
        {"simulate", "More", "Compare policies on a trace, or on this history", simulate_command},
        {"web", "More", "Serve a dashboard, a REST API and metrics", web_command},
        {"shell-init", "More", "Make `rm submit` work in an interactive shell", shell_init_command},
        {"help", "More", "Explain a command", help_command},

        {"sbatch", "Slurm", "Queue a script", compat::sbatch_command},
        {"srun", "Slurm", "Run tasks, in this job or in a new one", compat::srun_command},
        {"squeue", "Slurm", "List jobs", compat::squeue_command},
        {"scancel", "Slurm", "End or signal jobs", compat::scancel_command},
        {"sacct", "Slurm", "List jobs with their results", compat::sacct_command},
        {"sinfo", "Slurm", "List partitions and nodes", compat::sinfo_command},
        {"scontrol", "Slurm", "Show, hold, release or requeue jobs", compat::scontrol_command},
        {"sacctmgr", "Slurm", "List accounts", compat::sacctmgr_command},

        {"qsub", "Grid Engine", "Queue a script", compat::qsub_command},
        {"qstat", "Grid Engine", "List jobs", compat::qstat_command},
        {"qdel", "Grid Engine", "End jobs", compat::qdel_command},
        {"qacct", "Grid Engine", "Describe ended jobs", compat::qacct_command},
        {"qhold", "Grid Engine", "Hold jobs", compat::qhold_command},
        {"qrls", "Grid Engine", "Release jobs", compat::qrls_command},

        {"condor_submit", "HTCondor", "Queue the jobs of a submit file",
         compat::condor_submit_command},
        {"condor_q", "HTCondor", "List unfinished jobs", compat::condor_q_command},
        {"condor_history", "HTCondor", "List ended jobs", compat::condor_history_command},
        {"condor_rm", "HTCondor", "End jobs", compat::condor_rm_command},
        {"condor_hold", "HTCondor", "Hold jobs", compat::condor_hold_command},
        {"condor_release", "HTCondor", "Release jobs", compat::condor_release_command},
        {"condor_wait", "HTCondor", "Wait for the jobs of an event log",
         compat::condor_wait_command},
        {"condor_status", "HTCondor", "List machines and schedulers",
         compat::condor_status_command},
    });
    return commands;
}

}  // namespace rmgr::cli
