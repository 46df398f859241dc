// The words that start this executable as one of rmgr's own processes: `rmgr --role=WORD ARG...`.
// None is for users. A word that was released must stay, because a broker sends it to workers of
// other versions, and because running executors and installed shell scripts use it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace rmgr {

// Daemons. Each comment gives the arguments that follow the word.

// STATE CONFIG RESTARTS [--no-launches]
constexpr std::string_view broker_role = "--role=broker";
// SPOOL [STATE CONFIG RESTARTS], or on a shared instance SPOOL CGROUP_JSON
constexpr std::string_view worker_role = "--role=worker";
// SPOOL NAME
constexpr std::string_view executor_role = "--role=executor";
// STATE CONFIG RESTARTS
constexpr std::string_view restarter_role = "--role=restarter";
// SPOOL
constexpr std::string_view gpu_probe_role = "--role=gpu-probe";
// SCOPE
constexpr std::string_view session_holder_role = "--role=session-holder";

// Parts of a job. They run as its owner, and find their instance and attempt in its variables.

// COMMAND... The first process of a job that was written for another system.
constexpr std::string_view starter_role = "--role=starter";
// JOB_FOLDER SCRIPT_WORD SCRIPT_NAME COMMAND... Runs a script whose interpreter has no prelude.
constexpr std::string_view script_runner_role = "--role=script-runner";
// The job on each of its nodes but the first, where it starts ranks for `rmgr launch`.
constexpr std::string_view rank_server_role = "--role=rank-server";
// The leader of the session of a job that has a terminal.
constexpr std::string_view terminal_leader_role = "--role=terminal";
// INPUT OUTPUT ERROR COMMAND... One task of `srun`.
constexpr std::string_view slurm_task_role = "--role=slurm-task";

// System tasks, which the broker has a worker run like jobs.

// Without arguments, serves a user's logs and files on the machine that the jobs came from. An
// executor runs the other end: SCRATCH stages files in, and SCRATCH PATH... stages them out.
constexpr std::string_view transfer_agent_role = "--role=courier";
// The word with which executors of the first release start a transfer agent.
constexpr std::string_view stager_role = "--role=stager";
// PATH... Removes files, and folders whose path ends in a slash.
constexpr std::string_view cleanup_role = "--role=remover";
// STATE SOCKET HISTORY_LIMITS_JSON
constexpr std::string_view pruner_role = "--role=pruner";
// FIRST_EVENT LAST_EVENT Writes those events of a job to HTCondor's event log.
constexpr std::string_view event_log_writer_role = "--role=watcher";
// Lists, submits and cancels one user's pilots at one site.
constexpr std::string_view pilot_submitter_role = "--role=factory";

// What runs at a site.

// [NAME] A worker that joins for a limited time. NAME only identifies it in a list of processes.
constexpr std::string_view pilot_role = "--role=pilot";
// INSTANCE BORROWER_JSON Tells an instance that another one uses it as a site.
constexpr std::string_view site_registration_role = "--role=borrower";

// Helpers of the front ends.

constexpr std::string_view complete_role = "--role=complete";
constexpr std::string_view guard_role = "--role=guard";
constexpr std::string_view manual_role = "--role=manual";
constexpr std::string_view log_reader_role = "--role=log-reader";

// The command that runs this executable in a role, even if the file was replaced on disk.
inline std::vector<std::string> role_command(std::string_view role,
                                             std::span<const std::string> arguments = {}) {
    std::vector<std::string> words{"/proc/self/exe", std::string{role}};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return words;
}

// The error for a role that a user has started by hand.
inline Error role_misused() {
    return {ErrorKind::usage, "this role is for rmgr's own use"};
}

}  // namespace rmgr
