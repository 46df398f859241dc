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

constexpr std::int64_t default_processes = 4096;  // A job with many CPUs gets more.

// Every key is named once, in `fields`, which drives parsing, `rmgr config` and its JSON. The keys
// are spelled as in JSON. The file omits `_bytes` and `_s`, and gives a unit in the value instead.
struct Config {
    struct Resources {
        std::optional<std::int64_t> cpus;  // This and `memory` are detected unless they are given.
        std::optional<Bytes> memory;
        Counts counted;
        Duration gpu_idle_after = std::chrono::minutes{10};
        // Each is an id or a number. If this is not set, all GPUs are used.
        std::optional<std::vector<std::string>> only_gpus;
        std::vector<DeclaredGpu> gpus;

        static void fields(auto& self, auto& visit) {
            visit("cpus", self.cpus);
            visit("memory_bytes", self.memory);
            visit("counted", self.counted);
            visit("gpu_idle_after_s", self.gpu_idle_after);
            visit("only_gpus", self.only_gpus);
            visit("gpus", self.gpus);  // In TOML, sub-tables must come last.
        }
    } resources;

    struct PoolResources {
        Counts counted;  // All nodes share these.
        // Workers connect here. If this is not set, nothing listens on the network.
        std::optional<std::string> listen;
        Duration lease = std::chrono::minutes{2};
        // A node is drained after this many failures in a row. 0 means never.
        std::int64_t drain_after = 8;

        static void fields(auto& self, auto& visit) {
            visit("counted", self.counted);
            visit("listen", self.listen);
            visit("lease_s", self.lease);
            visit("drain_after", self.drain_after);
        }
    } pool;

    struct JobLimits {
        Duration grace = std::chrono::seconds{10};  // This is the time between TERM and KILL.
        CpuLimit cpu = CpuLimit::soft;
        bool cpu_budget = false;
        // This limits each task's processes and threads. 0 means no limit.
        std::optional<std::int64_t> processes;
        Duration notify_time = std::chrono::minutes{5};
        Bytes log_size = 256 * mib;  // This limits each default log. 0 means no limit.
        // This applies to a job without --mem. 0 means no limit. If it is not set, the machine's
        // memory is divided by its CPUs.
        std::optional<Bytes> memory_per_cpu = 0;
        std::string tmp_dir = "/tmp";  // A shared instance creates each job's TMPDIR here.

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

    // These apply to a shared instance. Each limit is for one user, and 0 means no limit.
    struct Access {
        std::optional<std::string> admin_group;
        std::int64_t max_connections = 256;
        // This counts unfinished jobs, and an array counts as one.
        std::int64_t max_jobs = 100'000;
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
