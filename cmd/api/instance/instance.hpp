// Finds the instance that a command is meant for, and the paths of its files.
#pragma once

#include <sys/stat.h>

#include <memory>
#include <optional>
#include <string>

#include "core/job/attempt.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

struct Instance {
    std::string state;  // This is an absolute path, and only the owner can enter it.
    std::string config;
    std::string socket;
    // If true, a client must not start a broker. Inside a job, that broker would end with the job.
    bool borrowed = false;
    // A shared instance serves many users. Only root can start it, and the service user owns its
    // state.
    bool shared = false;
    // This is set if the instance runs in `job` on another machine, and is reached through that
    // job's broker.
    std::shared_ptr<const Instance> outer;
    AttemptKey job;
    // This is true for the default personal instance, which has one folder for each machine.
    bool per_machine = false;

    [[nodiscard]] std::string database() const { return state + "/rmgr.db"; }
    // Returns the log folder, or its target if it is a symbolic link.
    [[nodiscard]] std::string logs() const;
    [[nodiscard]] std::string spool() const { return state + "/spool"; }
    [[nodiscard]] std::string broker_log() const { return state + "/broker.log"; }
    [[nodiscard]] std::string broker_lock() const { return state + "/broker.lock"; }
    [[nodiscard]] std::string reserve() const { return state + "/broker.reserve"; }
    [[nodiscard]] std::string start_lock() const { return state + "/start.lock"; }
    // In this file root records how a shared instance is started.
    [[nodiscard]] std::string start_options() const;
};

// Tries `--instance`, RM_HOME, RM_URI, the machine's shared instance and the XDG directories, in
// that order. It creates no folder.
Instance find_local_instance(const std::optional<std::string>& option);

// Returns the instance of the job that this process runs in, even inside `rmgr instance`.
Instance job_instance();

// Returns the machine's shared instance, whether or not it is set up.
Instance system_instance();
// Returns the instance that `broker --system` is to serve.
Instance find_shared_instance(const std::optional<std::string>& option);
// Returns the folder for this user's default logs.
std::optional<std::string> own_log_folder(const Instance& instance);

// Returns a shared instance's log folder for a user with that XDG state directory, on that host.
std::string log_folder_in(std::string_view state_home, std::string_view host,
                          const Instance& instance);
constexpr std::string_view state_below_home = ".local/state";
// Returns this user's XDG state directory, or throws if there is no home directory.
std::string state_home();

// Throws if the instance is reached through an outer one, which cannot relay the public protocol.
void require_local_socket(const Instance& instance);

bool holds_only_our_files(const std::string& folder);

// While this object exists, new files are private to their owner, whatever the user's umask was.
class PrivateFiles {
public:
    PrivateFiles() = default;
    PrivateFiles(const PrivateFiles&) = delete;
    PrivateFiles& operator=(const PrivateFiles&) = delete;
    ~PrivateFiles() { ::umask(users_mask_); }

private:
    mode_t users_mask_ = ::umask(077);
};

// Creates the state folder if it is missing, and keeps other users out of it.
void prepare_state(const Instance& instance);

// Also finds a broker whose socket was deleted. On failure it returns no socket, and sets errno.
UniqueFd connect_to_broker(const Instance& instance);

// Returns the job that this process runs in, if that job belongs to `instance`.
std::optional<JobId> enclosing_job(const Instance& instance);
std::optional<TaskId> enclosing_task();

}  // namespace rmgr
