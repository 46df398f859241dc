// Which instance a command is meant for, and where that instance keeps its files.
#pragma once

#include <sys/stat.h>

#include <memory>
#include <optional>
#include <string>

#include "core/job/attempt.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

struct Instance {
    std::string state;  // an absolute folder that only the owner can enter
    std::string config;
    std::string socket;
    // Found through RM_URI. Such a client starts no broker: inside a job, it would die with the
    // job.
    bool borrowed = false;
    // It serves many users, and only root can start it. The state is the service user's.
    bool shared = false;
    // Set if it runs in a job on another machine, and is reached through that job's broker.
    std::shared_ptr<const Instance> outer;
    AttemptKey job;
    // It is the personal one, whose folder belongs to this machine.
    bool per_machine = false;

    [[nodiscard]] std::string database() const { return state + "/rmgr.db"; }
    // The target of `logs`, if that is a link.
    [[nodiscard]] std::string logs() const;
    [[nodiscard]] std::string spool() const { return state + "/spool"; }
    [[nodiscard]] std::string broker_log() const { return state + "/broker.log"; }
    [[nodiscard]] std::string broker_lock() const { return state + "/broker.lock"; }
    [[nodiscard]] std::string reserve() const { return state + "/broker.reserve"; }
    [[nodiscard]] std::string start_lock() const { return state + "/start.lock"; }
    // Root's record of how a shared instance is started.
    [[nodiscard]] std::string start_options() const;
};

// Uses `--instance`, then RM_HOME, then RM_URI, then the machine's shared instance if one is set
// up, then the XDG directories. Creates no folder.
Instance find_local_instance(const std::optional<std::string>& option);

// That of the job which this process runs in, even inside `rmgr instance`.
Instance job_instance();

// The machine's shared instance, whether or not it is set up.
Instance system_instance();
// The one that `broker --system` is to serve.
Instance find_shared_instance(const std::optional<std::string>& option);
// On a shared instance, where this user's jobs write when no file is named.
std::optional<std::string> own_log_folder(const Instance& instance);

// The same for a user whose XDG state directory is `state_home`, on the machine called `host`.
std::string log_folder_in(std::string_view state_home, std::string_view host,
                          const Instance& instance);
constexpr std::string_view state_below_home = ".local/state";
// This user's XDG state directory. Throws.
std::string state_home();

// Throws if it is reached through an outer instance, which does not carry the public protocol.
void require_local_socket(const Instance& instance);

bool holds_only_our_files(const std::string& folder);

// While one exists, what we create is the owner's alone and usable, whatever the user's umask.
class PrivateFiles {
public:
    PrivateFiles() = default;
    PrivateFiles(const PrivateFiles&) = delete;
    PrivateFiles& operator=(const PrivateFiles&) = delete;
    ~PrivateFiles() { ::umask(users_mask_); }

private:
    mode_t users_mask_ = ::umask(077);
};

// Creates the state folder if need be, and keeps other users out of it.
void prepare_state(const Instance& instance);

// Also finds a broker whose socket was deleted. Empty on failure, with the cause in errno.
UniqueFd connect_to_broker(const Instance& instance);

// The job that this process runs in, if that job belongs to `instance`.
std::optional<JobId> enclosing_job(const Instance& instance);
std::optional<TaskId> enclosing_task();

}  // namespace rmgr
