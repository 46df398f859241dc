// The settings of an instance, as its config.toml gives them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include "core/base/names.hpp"
#include "core/base/units.hpp"
#include "core/config/history_limits.hpp"
#include "core/config/node_settings.hpp"
#include "core/policy/settings.hpp"
#include "core/sites/site.hpp"

namespace rmgr {

constexpr std::int64_t default_processes = 4096;  // more for a job with many CPUs

// Every key is named once, in `fields`: parsing, `rmgr config` and its JSON all follow from there.
// Keys end as in JSON; the file leaves out `_bytes` and `_s`, and gives a unit instead.
struct Config {
    struct Resources {
        std::optional<std::int64_t> cpus;  // detected unless given
        std::optional<Bytes> memory;
        Counts counted;
        Duration gpu_idle_after = std::chrono::minutes{10};
        std::optional<std::vector<std::string>> only_gpus;  // by id or by number; not set: all
        std::vector<DeclaredGpu> gpus;

        static void fields(auto& self, auto& visit) {
            visit("cpus", self.cpus);
            visit("memory_bytes", self.memory);
            visit("counted", self.counted);
            visit("gpu_idle_after_s", self.gpu_idle_after);
            visit("only_gpus", self.only_gpus);
            visit("gpus", self.gpus);  // last, because its tables end this one
        }
    } resources;

    struct PoolResources {
        Counts counted;                     // shared by all nodes
        std::optional<std::string> listen;  // for workers; not set: nothing listens on the network
        Duration lease = std::chrono::minutes{2};
        std::int64_t drain_after = 8;  // failures in a row; 0: never

        static void fields(auto& self, auto& visit) {
            visit("counted", self.counted);
            visit("listen", self.listen);
            visit("lease_s", self.lease);
            visit("drain_after", self.drain_after);
        }
    } pool;

    struct JobLimits {
        Duration grace = std::chrono::seconds{10};  // between TERM and KILL
        CpuLimit cpu = CpuLimit::soft;
        bool cpu_budget = false;
        std::optional<std::int64_t> processes;  // and threads, for each task; 0: no cap
        Duration notify_time = std::chrono::minutes{5};
        Bytes log_size = 256 * mib;  // of each default log; 0: no limit
        // For a job that names no memory. 0: none; not set: the machine's, divided by its CPUs.
        std::optional<Bytes> memory_per_cpu = 0;
        std::string tmp_dir = "/tmp";  // in which a shared instance makes each job's TMPDIR

        static void fields(auto& self, auto& visit) {
            visit("grace_s", self.grace);
            visit("cpu", self.cpu);
            visit("cpu_budget", self.cpu_budget);
            visit("processes", self.processes);
            visit("notify_time_s", self.notify_time);
            visit("log_size_bytes", self.log_size);
            visit("memory_per_cpu_bytes", self.memory_per_cpu);
            visit("tmp_dir", self.tmp_dir);
        }
    } limits;

    // Of a shared instance. The limits are for each user, and 0 is none.
    struct Access {
        std::optional<std::string> admin_group;
        std::int64_t max_connections = 256;
        std::int64_t max_jobs = 100'000;  // unfinished ones; an array is one
        Bytes max_request = 8 * mib;

        static void fields(auto& self, auto& visit) {
            visit("admin_group", self.admin_group);
            visit("max_connections", self.max_connections);
            visit("max_jobs", self.max_jobs);
            visit("max_request_bytes", self.max_request);
        }
    } access;

    HookPrograms hooks;
    WorkerSettings worker;
    OfferRules offer;

    Policies policies{.grace = limits.grace};
    HistoryLimits history;
    std::map<std::string, SiteSettings> sites;

    [[nodiscard]] std::optional<ConfigProblem> fault() const;

    static void fields(auto& self, auto& visit) {
        visit("resources", self.resources);
        visit("pool", self.pool);
        visit("limits", self.limits);
        visit("access", self.access);
        visit("hooks", self.hooks);
        visit("worker", self.worker);
        visit("offer", self.offer);
        visit("history", self.history);
        Policies::fields(self.policies, visit);
        visit("sites", self.sites);
    }
};

NodeSettings settings_of(const Config& config);

}  // namespace rmgr
