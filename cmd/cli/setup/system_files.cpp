#include "cmd/cli/setup/system_files.hpp"

#include <fmt/core.h>

#include "cmd/client/service.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli {
namespace {

constexpr std::string_view heading =
    "# Written by 'rmgr setup system', which will write it again. Use 'systemctl edit' for "
    "changes.";

}  // namespace

std::string_view first_config() {
    return R"(# The shared instance of this machine. It works as it is: each line that starts with a single #
# and no space is an example. After an edit, run 'rmgr config reload'. 'rmgr config' lists every key.

[access]
# Besides root, this group may drain, reserve, raise priorities and change anybody's jobs.
#admin_group = "sudo"
# These limits apply to each user.
#max_jobs = 100000
#max_connections = 256

[resources]
# Both are detected. Give less to keep some for logins and the system.
#cpus = 30
#memory = "120G"

[limits]
# With "soft", a job may use CPUs that are idle.
#cpu = "hard"
# A job without --mem gets this much. The default is the memory divided by the CPUs.
#memory_per_cpu = "4G"
# Where each job's TMPDIR is made. Every user must be able to write there.
#tmp_dir = "/tmp"

[queues.default]
#default_time = "4h"
#max_time = "7d"
#max_gpus_per_user = 2

# Jobs in this queue start first. It suits a quick test or a shell.
#[queues.short]
#priority = 10
#max_time = "30m"

# Accounts share the machine by weight, and an account's members share it equally.
#[accounts.vision]
#weight = 2
#users = ["@vision"]

[pool]
# Other machines can join at this address. 'rmgr token create' prints the command for them.
#listen = ":7600"

# Offer this machine only while nobody is using it.
#[offer]
#idle = "15m"

[hooks]
# The service user runs these before and after each job. If one fails, the node is drained.
#prolog = "/etc/rmgr/prolog"
#epilog = "/etc/rmgr/epilog"
)";
}

std::string broker_unit_text(const std::string& program, SystemOptions options) {
    options.cgroup = std::string{"/system.slice/"} + jobs_unit;
    // A worker cannot reload, because it reads its config only when it starts.
    const std::string reload =
        options.join ? "" : fmt::format("ExecReload={} config reload --instance system\n", program);
    return fmt::format(R"({0}
[Unit]
Description=rmgr, the queue of this machine
Documentation=man:rmgr(1)
Requires={1}
After={1} nss-user-lookup.target remote-fs.target

[Service]
Type=notify
ExecStart={2} {3}
{4}Restart=on-failure
RestartSec=1
# Executors stay with their jobs through a restart.
KillMode=process
OOMPolicy=continue
TasksMax=infinity
LimitMEMLOCK=infinity

[Install]
WantedBy=multi-user.target
)",
                       heading, jobs_unit, program,
                       join(options.command_for(system_instance()), " "), reload);
}

std::string jobs_unit_text(const SystemOptions& options) {
    return fmt::format(R"({}
# Jobs have a unit of their own, because systemd cannot start a process in a cgroup that hands its
# controllers down, and so could not restart the broker there.
[Unit]
Description=The jobs of rmgr
After=nss-user-lookup.target remote-fs.target
# Stopping or restarting this would end every job.
RefuseManualStop=yes

[Service]
Type=exec
User={}
ExecStart=/bin/sleep infinity
Slice=system.slice
Delegate=yes
OOMPolicy=continue
TasksMax=infinity
)",
                       heading, options.user);
}

}  // namespace rmgr::cli
