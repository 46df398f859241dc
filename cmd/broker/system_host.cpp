#include "cmd/broker/system_host.hpp"

#include <grp.h>
#include <unistd.h>

#include "cmd/api/config/config_file.hpp"
#include "cmd/api/instance/spool.hpp"
#include "cmd/api/instance/system_options.hpp"
#include "cmd/client/given_hardware.hpp"
#include "cmd/io/tls.hpp"
#include "exec/cgroup/login_session.hpp"
#include "exec/machine/traits.hpp"
#include "exec/process/identity.hpp"
#include "exec/process/soft_limits.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {

std::string SystemHost::user_name(UserId id) {
    return user_name_of(id);
}

std::optional<control::Account> SystemHost::find_account(const std::string& name) {
    const auto account = launcher::find_account(name.c_str());
    if (!account) return std::nullopt;
    return control::Account{account->uid,
                            {account->groups.begin(), account->groups.end()},
                            allowed_ == nullptr || allowed_->includes(*account)};
}

std::optional<std::int64_t> SystemHost::find_group(const std::string& name) {
    const group* found = ::getgrnam(name.c_str());  // NOLINT(concurrency-mt-unsafe): one thread
    return found != nullptr ? std::optional<std::int64_t>{found->gr_gid} : std::nullopt;
}

std::map<std::string, UserId> SystemHost::personal_accounts() {
    const launcher::Allowed ordinary = SystemOptions{}.allowed(0);
    return list_users([&](uid_t user) { return ordinary.includes({.uid = user}); });
}

std::string SystemHost::random_hex(std::size_t bytes) {
    return rmgr::random_hex(bytes);
}

std::string SystemHost::digest_of(const std::string& secret) {
    return sha256_of(secret);
}

std::string SystemHost::new_private_key() {
    return rmgr::new_private_key();
}

std::string SystemHost::public_key_of(const std::string& private_key) {
    return rmgr::public_key_of(private_key);
}

Config SystemHost::load_config() {
    return load_trusted_config(*instance_, ::geteuid());
}

double SystemHost::load_average() {
    return rmgr::load_average();
}

control::ProcessStatus SystemHost::watch_run_client(JobId job, const ProcessIdentity& process) {
    ProcessWatch watch = watch_process(process);
    if (watch.gone) return control::ProcessStatus::exited;
    if (!watch.pidfd) return control::ProcessStatus::unknown;
    RunClient& client = run_clients_[job];
    client.process = std::move(watch.pidfd);
    client.watcher.emplace(*loop_, client.process.get(), [this, job] {
        inbox_(control::RunClientExited{job});
        run_clients_.erase(JobId{job});
    });
    return control::ProcessStatus::watched;
}

bool SystemHost::could_next_broker_find_jobs() {
    return !folder_->is_lost() && !Spool{instance_->spool()}.has_lost_an_executor();
}

bool SystemHost::ends_jobs_at_logout() {
    return logout_limitation().has_value();
}

std::vector<Limitation> SystemHost::hardware_restrictions() {
    return rmgr::hardware_restrictions();
}

std::vector<std::string> SystemHost::limit_warnings(const std::vector<std::string>& soft,
                                                    const std::vector<std::string>& hard) {
    return limits_out_of_reach(soft, hard);
}

}  // namespace rmgr
