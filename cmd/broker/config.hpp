// An instance's config.toml.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cmd/broker/declared_gpus.hpp"
#include "cmd/client/history_limits.hpp"
#include "core/names.hpp"
#include "core/policy.hpp"
#include "core/units.hpp"

namespace rmgr {

constexpr std::size_t largest_config = mib;
constexpr std::int64_t default_processes = 4096;  // more for a job with many CPUs

// Every key is named once, in `fields`: parsing, `rmgr config` and its JSON all follow from there.
// Keys end as in JSON; the file leaves out `_bytes` and `_s`, and gives a unit instead.
struct Config {
    struct Resources {
        std::optional<std::int64_t> cpus;  // detected unless given
        std::optional<Bytes> memory;
        Counts counted;
        Duration gpu_idle_after = std::chrono::minutes{10};
        std::vector<DeclaredGpu> gpus;

        static void fields(auto& self, auto& visit) {
            visit("cpus", self.cpus);
            visit("memory_bytes", self.memory);
            visit("counted", self.counted);
            visit("gpu_idle_after_s", self.gpu_idle_after);
            visit("gpus", self.gpus);  // last, because its tables end this one
        }
    } resources;

    struct PoolResources {
        Counts counted;  // shared by all nodes

        static void fields(auto& self, auto& visit) { visit("counted", self.counted); }
    } pool;

    struct JobLimits {
        Duration grace = std::chrono::seconds{10};  // between TERM and KILL
        CpuLimit cpu = CpuLimit::soft;
        bool cpu_budget = false;
        std::optional<std::int64_t> processes;  // and threads, for each task; 0: no cap
        Duration notify_time = std::chrono::minutes{5};

        static void fields(auto& self, auto& visit) {
            visit("grace_s", self.grace);
            visit("cpu", self.cpu);
            visit("cpu_budget", self.cpu_budget);
            visit("processes", self.processes);
            visit("notify_time_s", self.notify_time);
        }
    } limits;

    Policies policies{.grace = limits.grace};
    HistoryLimits history;

    [[nodiscard]] std::optional<Fault> fault() const { return policies.fault(); }

    static void fields(auto& self, auto& visit) {
        visit("resources", self.resources);
        visit("pool", self.pool);
        visit("limits", self.limits);
        visit("history", self.history);
        Policies::fields(self.policies, visit);
    }
};

// A missing file gives the defaults. An error names the file, the line and the remedy.
Config load_config(const std::string& path);
Config parse_config(std::string_view text, std::string_view path);
// A file that `parse_config` reads back; keys that are not set are comments.
std::string to_toml(const Config& config);

}  // namespace rmgr
