// Everything outside the control plane that it depends on, besides its inputs and the storage.
// The broker implements these interfaces with system calls, and the simulation with fakes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/interface.hpp"
#include "core/config/config.hpp"
#include "core/messages/briefing.hpp"
#include "core/messages/instance.hpp"
#include "core/messages/pilots.hpp"
#include "core/messages/pool.hpp"
#include "core/storage/history.hpp"
#include "core/storage/storage.hpp"

namespace rmgr::control {

// What does not change while a broker runs.
struct InstanceInfo {
    // A shared instance is run by a service user, and starts jobs through root's launcher.
    struct Service {
        std::string user;
        std::optional<std::string> allow;
        std::int64_t launcher_pid = 0;
    };

    std::string state_folder;
    std::string log_folder;
    std::string database;
    std::string config_file;
    std::string socket;
    bool is_machines_folder = false;  // No other machine has used the state folder.
    std::string host;
    std::string boot_id;
    std::int64_t pid = 0;
    UserId user_id = 0;
    std::string user;
    std::vector<std::string> environment;
    std::optional<Service> service;
    std::optional<std::string> listen;  // This address replaces the one in the config.
    bool starts_jobs = true;            // This is false for a broker that only cancels jobs.
};

struct DiskStatus {
    std::optional<Error> folder_problem;  // The state folder is read-only, moved or deleted.
    std::optional<Error> space_problem;   // The disk is full, and the reserve is being used.
    bool needs_recheck = false;           // `inspect` should be called again soon.
};

// Ends the transaction that holds a batch's change set.
class Committer : public Interface {
public:
    // With `sync`, this and all earlier commits are on the disk when the call returns.
    // `is_stopping` says that this may be the last commit, so nothing should be left for later.
    virtual void commit(bool sync, bool is_stopping) = 0;
    virtual void roll_back(const Error& cause) = 0;
    // After a rollback, this throws until the database can be written again.
    virtual void probe() = 0;
    // `is_writable` is false from a failed commit until `probe` succeeds.
    virtual DiskStatus inspect(bool is_writable) = 0;
};

// A value that is stored as text, or handed to a process as text.
using Document = std::variant<NodeFacts, SiteSettings, HistoryLimits, Briefing, SubmitterRun,
                              PilotConfig, message::Failure>;

class Codec : public Interface {
public:
    [[nodiscard]] virtual std::string encode(const Document& document) const = 0;
    // The text is read as the type that `document` holds.
    virtual void decode_into(std::string_view text, Document& document) const = 0;

    template <class Value>
    [[nodiscard]] Value decode(std::string_view text) const {
        Document document{Value{}};
        decode_into(text, document);
        return std::get<Value>(std::move(document));
    }
};

struct Account {
    UserId id = 0;
    std::vector<std::int64_t> groups;
    bool may_submit = false;  // Root has allowed this user on the shared instance.
};

enum class ProcessStatus : std::uint8_t { watched, exited, unknown };

// The machine that the broker runs on.
class Host : public Interface {
public:
    // Users and groups.
    virtual std::string user_name(UserId id) = 0;
    virtual std::optional<Account> find_account(const std::string& name) = 0;
    virtual std::optional<std::int64_t> find_group(const std::string& name) = 0;
    // Returns the ids of people's accounts. Those of services differ between machines.
    virtual std::map<std::string, UserId> personal_accounts() = 0;

    // Secrets.
    virtual std::string random_hex(std::size_t bytes) = 0;
    virtual std::string digest_of(const std::string& secret) = 0;
    virtual std::string new_private_key() = 0;
    virtual std::string public_key_of(const std::string& private_key) = 0;

    // The listener for workers. If the address has the port 0, `last_port` is used if it is free.
    // The port is returned in that case only.
    virtual std::optional<std::string> listen(const std::optional<std::string>& address,
                                              const std::optional<std::string>& last_port,
                                              const std::function<std::string()>& private_key) = 0;
    // The first address has the host's name. The result is empty if nothing listens.
    virtual std::vector<std::string> addresses() = 0;

    // Throws if the file is wrong, or cannot be trusted.
    virtual Config load_config() = 0;
    virtual double load_average() = 0;
    // If the process is `watched`, its exit arrives later as the input RunClientExited.
    virtual ProcessStatus watch_run_client(JobId job, const ProcessIdentity& process) = 0;
    // This is false if the database or an executor's files were deleted or moved.
    virtual bool could_next_broker_find_jobs() = 0;
    virtual bool ends_jobs_at_logout() = 0;
    // Returns the CPUs and GPUs that the broker was kept from using when it was started.
    virtual std::vector<Limitation> hardware_restrictions() = 0;
    // Returns a warning for each of a job's soft limits that is above the hard limit.
    virtual std::vector<std::string> limit_warnings(const std::vector<std::string>& soft,
                                                    const std::vector<std::string>& hard) = 0;
};

struct Ports {
    Storage* storage = nullptr;
    History* history = nullptr;
    Committer* committer = nullptr;
    const Codec* codec = nullptr;
    Host* host = nullptr;
};

}  // namespace rmgr::control
