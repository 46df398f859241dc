#include "core/job/environment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/job/placeholders.hpp"
#include "core/text.hpp"

namespace rmgr {
namespace {

constexpr auto own_variables = name_list(
    "RM_HOME", "RM_JOB_ID", "RM_TASK_ID", "RM_ATTEMPT", "RM_CPUS", "RM_MEMORY_BYTES", "RM_NODES",
    "RM_RANK", "RM_URI", "RM_DEFAULTS", "RM_JOB_NAME", "RM_JOB_STATE", "RM_TMPDIR", "RM_NODE",
    "RM_SIZE", "RM_LOCAL_RANK", "RM_HOSTFILE", "RM_SCRATCH", no_start_variable);
constexpr auto thread_variables =
    name_list("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS",
              "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS", "JULIA_NUM_THREADS");

std::string_view name_in(std::string_view entry) {
    return entry.substr(0, entry.find('='));
}

bool is_named(std::string_view entry, std::string_view name) {
    return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
}

// RM_DEFAULTS lists what was set here, as `2,OMP_NUM_THREADS,...`, so that a job submitted from
// this one can tell those from its user's own.
void add_thread_counts(std::vector<std::string>& environment, std::int64_t cores) {
    const std::string count = std::to_string(cores);
    std::string defaults = "RM_DEFAULTS=" + count;
    for (const std::string_view name : thread_variables) {
        if (find_variable(environment, name)) continue;
        environment.push_back(std::string{name} + '=' + count);
        (defaults += ',') += name;
    }
    environment.push_back(std::move(defaults));
}

// A UUID of one make matches no card of another, so both runtimes can be given NVIDIA's.
void add_gpus(std::vector<std::string>& environment, const Surroundings& surroundings) {
    std::vector<std::string> not_amd;
    std::vector<std::string> places;
    const std::vector<Gpu>& cards = surroundings.topology.gpus;
    for (const std::string& id : surroundings.share.gpus) {
        const auto card = std::ranges::find(cards, id, &Gpu::id);
        if (card != cards.end() && card->make == GpuMake::amd) {
            places.push_back(std::to_string(places.size()));
        } else {
            not_amd.push_back(id);
        }
    }
    set_variable(environment, "CUDA_VISIBLE_DEVICES", join(not_amd, ","));
    set_variable(environment, "ROCR_VISIBLE_DEVICES", join(surroundings.share.gpus, ","));
    // HIP would otherwise go by the empty CUDA list. It counts among the cards that ROCr lets
    // through.
    if (!places.empty()) set_variable(environment, "HIP_VISIBLE_DEVICES", join(places, ","));
}

}  // namespace

std::optional<std::string_view> find_variable(const std::vector<std::string>& environment,
                                              std::string_view name) {
    for (const std::string_view entry : environment) {
        if (is_named(entry, name)) {
            return entry.substr(name.size() + 1);
        }
    }
    return std::nullopt;
}

void set_variable(std::vector<std::string>& environment, std::string_view name,
                  std::string_view value) {
    std::erase_if(environment, [&](const std::string& entry) { return is_named(entry, name); });
    environment.push_back(fmt::format("{}={}", name, value));
}

void set_variables(std::vector<std::string>& environment, std::span<const std::string> entries) {
    for (const std::string_view entry : entries)
        set_variable(environment, name_in(entry), entry.substr(entry.find('=') + 1));
}

void drop_own_variables(std::vector<std::string>& environment) {
    const std::string defaults{find_variable(environment, "RM_DEFAULTS").value_or("")};
    const auto defaulted = split(defaults, ',');
    const std::string own_tmp =
        fmt::format("TMPDIR={}", find_variable(environment, "RM_TMPDIR").value_or("?"));
    std::erase_if(environment, [&](const std::string& entry) {
        const std::string_view name = name_in(entry);
        if (name.starts_with("RM_")) {
            return name.starts_with(value_variable_prefix) || name.starts_with("RM_TASKS_") ||
                   std::ranges::count(own_variables, name) > 0;
        }
        if (entry == own_tmp) return true;  // it goes with the job that submits
        if (name.ends_with("_VISIBLE_DEVICES")) {
            return std::ranges::count(name_list("CUDA", "ROCR", "HIP"),
                                      name.substr(0, name.find('_'))) > 0;
        }
        return !defaults.empty() && std::ranges::count(defaulted, name) > 0 &&
               entry == fmt::format("{}={}", name, defaulted.front());
    });
}

void share_thread_counts(std::vector<std::string>& environment, std::int64_t ranks) {
    const std::string defaults{find_variable(environment, "RM_DEFAULTS").value_or("")};
    const auto names = split(defaults, ',');
    if (names.empty()) return;
    for (const std::string_view name : std::span{names}.subspan(1))
        std::erase(environment, fmt::format("{}={}", name, names.front()));
    std::erase(environment, "RM_DEFAULTS=" + defaults);
    add_thread_counts(environment,
                      std::max<std::int64_t>(parse_integer(names.front()).value_or(1) / ranks, 1));
}

void add_own_variables(std::vector<std::string>& environment, const AttemptKey& key,
                       const JobSpec& spec, const Surroundings& surroundings) {
    const auto add = [&](std::string_view name, const auto& value) {
        environment.push_back(fmt::format("{}={}", name, value));
    };
    // What differs from task to task comes last, because only that is sent each time.
    set_variable(environment, "PWD", spec.cwd);
    add_thread_counts(environment, surroundings.share.cores);
    add_gpus(environment, surroundings);
    add("RM_CPUS", surroundings.share.cpus);
    add("RM_MEMORY_BYTES", surroundings.share.memory);
    add("RM_NODES", join(surroundings.nodes, ","));
    add("RM_NODE", surroundings.nodes.at(surroundings.rank));
    add("RM_RANK", surroundings.rank);
    add("RM_URI", fmt::format("unix:{}", surroundings.socket));
    add("RM_ATTEMPT", key.number);
    add("RM_JOB_ID", key.job);
    add("RM_TASK_ID", key.task);
}

void add_ending_variables(std::vector<std::string>& environment, std::string_view name,
                          const TaskCounts& counts) {
    set_variable(environment, "RM_JOB_NAME", name);
    set_variable(environment, "RM_JOB_STATE", name_of(counts.state()));
    set_variable(environment, "RM_TASKS_TOTAL", std::to_string(counts.total));
    set_variable(environment, "RM_TASKS_SUCCEEDED", std::to_string(counts.succeeded));
    set_variable(environment, "RM_TASKS_FAILED", std::to_string(counts.failed));
    set_variable(environment, "RM_TASKS_CANCELLED", std::to_string(counts.cancelled));
    set_variable(environment, "RM_TASKS_SKIPPED", std::to_string(counts.skipped));
}

std::string default_log(std::string_view log_directory, const AttemptKey& key, bool in_array) {
    std::string path = fmt::format("{}/{}/{}", log_directory, key.job / 1000, key.job);
    if (in_array) {
        if (key.task >= 1'000'000) path += fmt::format("/{}m", key.task / 1'000'000);
        path += fmt::format("/{}/{}", key.task / 1000 % 1000, key.task);
    }
    if (key.number > 1) path += fmt::format("-{}", key.number);
    return path + ".log";
}

std::string notify_log(std::string_view log_directory, JobId job) {
    return fmt::format("{}/{}/{}.notify.log", log_directory, job / 1000, job);
}

LogPaths log_paths(const JobSpec& spec, bool attached, const AttemptKey& key,
                   std::string_view log_directory, std::span<const std::string> values,
                   const std::optional<std::string>& node) {
    const auto expand = [&](const std::string& pattern) {
        return expand_file(pattern, FileUse::log, spec, key.job, key.task, values,
                           {node, key.number});
    };
    LogPaths paths;
    if (spec.output) {
        paths.output = expand(*spec.output);
    } else if (!attached) {
        paths.output = default_log(log_directory, key, spec.array.has_value());
    }
    paths.error = spec.error ? expand(*spec.error) : paths.output;
    return paths;
}

}  // namespace rmgr
