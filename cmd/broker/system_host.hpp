// Answers the control plane's questions about this machine, with system calls.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cmd/broker/storage/state_folder.hpp"
#include "cmd/broker/workers/remote_workers.hpp"
#include "core/control/context/ports.hpp"
#include "exec/launcher/identity.hpp"

namespace rmgr {

class SystemHost final : public control::Host {
public:
    // `allowed` is null on a personal instance.
    SystemHost(Loop& loop, const Instance& instance, const launcher::Allowed* allowed,
               const StateFolder& folder, RemoteWorkers& workers, control::Inbox inbox)
        : loop_(&loop),
          instance_(&instance),
          allowed_(allowed),
          folder_(&folder),
          workers_(&workers),
          inbox_(std::move(inbox)) {}

    std::string user_name(UserId id) override;
    std::optional<control::Account> find_account(const std::string& name) override;
    std::optional<std::int64_t> find_group(const std::string& name) override;
    std::map<std::string, UserId> personal_accounts() override;

    std::string random_hex(std::size_t bytes) override;
    std::string digest_of(const std::string& secret) override;
    std::string new_private_key() override;
    std::string public_key_of(const std::string& private_key) override;

    std::optional<std::string> listen(const std::optional<std::string>& address,
                                      const std::optional<std::string>& last_port,
                                      const std::function<std::string()>& private_key) override {
        return workers_->listen(address, last_port, private_key);
    }
    std::vector<std::string> addresses() override { return workers_->addresses(); }

    Config load_config() override;
    double load_average() override;
    control::ProcessStatus watch_run_client(JobId job, const ProcessIdentity& process) override;
    bool could_next_broker_find_jobs() override;
    bool ends_jobs_at_logout() override;
    std::vector<Limitation> hardware_restrictions() override;
    std::vector<std::string> limit_warnings(const std::vector<std::string>& soft,
                                            const std::vector<std::string>& hard) override;

private:
    struct RunClient {
        UniqueFd process;
        std::optional<FdWatcher> watcher;
    };

    Loop* loop_;
    const Instance* instance_;
    const launcher::Allowed* allowed_;
    const StateFolder* folder_;
    RemoteWorkers* workers_;
    control::Inbox inbox_;
    std::map<JobId, RunClient> run_clients_;
};

}  // namespace rmgr
