#include "core/launch/environment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/launch/gpu_variables.hpp"
#include "core/placeholders/file_expansion.hpp"
#include "core/placeholders/parameters.hpp"

namespace rmgr {
namespace {

constexpr auto own_variables = name_list(
    "RM_HOME", "RM_JOB_ID", "RM_TASK_ID", "RM_ATTEMPT", "RM_CPUS", "RM_MEMORY_BYTES", "RM_NODES",
    "RM_RANK", "RM_URI", "RM_DEFAULTS", "RM_JOB_NAME", "RM_JOB_STATE", "RM_TMPDIR", "RM_NODE",
    "RM_SIZE", "RM_LOCAL_RANK", "RM_HOSTFILE", "RM_SCRATCH", "RM_GPUS", no_start_variable);

// Numerical libraries gain nothing from a second thread on a core.
constexpr auto core_counts =
    name_list("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS",
              "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS", "JULIA_NUM_THREADS",
              "TF_NUM_INTRAOP_THREADS", "R_DATATABLE_NUM_THREADS", "RCPP_PARALLEL_NUM_THREADS");
// Programs use these variables instead of the machine's number of logical CPUs.
constexpr auto cpu_counts =
    name_list("GOMAXPROCS", "PYTHON_CPU_COUNT", "LOKY_MAX_CPU_COUNT", "DASK_NUM_WORKERS",
              "POLARS_MAX_THREADS", "MC_CORES", "R_PARALLELLY_AVAILABLECORES_FALLBACK",
              "JULIA_CPU_THREADS", "TOKIO_WORKER_THREADS", "DOTNET_PROCESSOR_COUNT");

bool is_named(std::string_view entry, std::string_view name) {
    return entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name);
}

bool is_own_variable(std::string_view name) {
    return name.starts_with("RM_") &&
           (name.starts_with(value_variable_prefix) || name.starts_with("RM_TASKS_") ||
            std::ranges::count(own_variables, name) > 0);
}

// RM_DEFAULTS lists what was set here, so that a job submitted from this one can tell those from
// its user's own. Each value comes before the names that have it: `2,OMP_NUM_THREADS,4,GOMAXPROCS`.
void add_defaults(std::vector<std::string>& environment, std::int64_t cores, std::int64_t cpus) {
    const auto given = std::ssize(environment);
    std::string record = "RM_DEFAULTS=";
    const auto add = [&](std::span<const std::string_view> names, const std::string& value) {
        (record += value) += ',';
        for (const std::string_view name : names) {
            const auto has_name = [&](const std::string& entry) { return is_named(entry, name); };
            if (std::any_of(environment.begin(), environment.begin() + given, has_name)) continue;
            environment.push_back(std::string{name} + '=' + value);
            (record += name) += ',';
        }
    };
    add(core_counts, std::to_string(cores));
    add(cpu_counts, std::to_string(cpus));
    // Open MPI 4 and 5 would bind the first rank of every job to the machine's first core. With
    // `none`, version 5 refuses --map-by slot:PE=2, but it does not bind where it may
    // oversubscribe.
    add(name_list("OMPI_MCA_hwloc_base_binding_policy"), "none");
    if (cpus == 1) add(name_list("PRTE_MCA_hwloc_default_binding_policy"), "none");
    if (cpus > 1) add(name_list("PRTE_MCA_rmaps_default_mapping_policy"), ":oversubscribe");
    add(name_list("MV2_ENABLE_AFFINITY"), "0");
    // Unbuffered output reaches the log at once, and is not lost if the job is killed.
    add(name_list("PYTHONUNBUFFERED"), "1");
    add(name_list("GFORTRAN_UNBUFFERED_PRECONNECTED"), "y");
    // Perl runs this as `use 5; ...`. It flushes only if its output goes where its errors do.
    add(name_list("PERL5OPT"), "-M5;$|=1if(stat(STDOUT))[1]==(stat(STDERR))[1]");
    record.pop_back();
    environment.push_back(std::move(record));
}

// Removes the defaults that the job has not changed, and returns the values that RM_DEFAULTS lists.
std::vector<std::string> drop_defaults(std::vector<std::string>& environment) {
    const std::string record{find_variable(environment, "RM_DEFAULTS").value_or("")};
    std::vector<std::string> values;
    if (record.empty()) return values;
    for (const std::string_view word : split(record, ',')) {
        if (values.empty() || word.empty() || word.front() < 'A' || word.front() > 'Z') {
            values.emplace_back(word);
        } else {
            std::erase(environment, fmt::format("{}={}", word, values.back()));
        }
    }
    std::erase(environment, "RM_DEFAULTS=" + record);
    return values;
}

}  // namespace

std::string_view variable_name(std::string_view entry) {
    return entry.substr(0, entry.find('='));
}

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
        set_variable(environment, variable_name(entry), entry.substr(entry.find('=') + 1));
}

void drop_own_variables(std::vector<std::string>& environment) {
    drop_defaults(environment);
    const std::string own_tmp =
        fmt::format("TMPDIR={}", find_variable(environment, "RM_TMPDIR").value_or("?"));
    std::erase_if(environment, [&](const std::string& entry) {
        const std::string_view name = variable_name(entry);
        return is_own_variable(name) || is_gpu_variable(name) || entry == own_tmp;
    });
}

void check_settable(std::string_view entry) {
    const std::string_view name = variable_name(entry);
    if (name != "PWD" && !is_own_variable(name)) return;
    throw Error{ErrorKind::usage,
                fmt::format("{} cannot be set, because rmgr sets or clears it", printable(name)),
                name == "PWD" ? "choose the job's directory with -C"
                              : "use another name, or put 'env NAME=VALUE' before the command"};
}

void check_gpu_choice(std::span<const std::string> entries, const Request& request) {
    const bool has_gpus = request.gpus > 0 || request.gpu_memory;
    for (const std::string_view entry : entries) {
        const std::string_view name = variable_name(entry);
        // A value that only requests what the job gets anyway is harmless.
        const bool hides_all = entry.ends_with("_DEVICES=") || entry.ends_with("_DEVICES=-1");
        if (!is_gpu_variable(name) || (hides_all && !has_gpus) ||
            entry == "CUDA_DEVICE_ORDER=PCI_BUS_ID")
            continue;
        throw Error{ErrorKind::usage,
                    fmt::format("{} cannot be set, because rmgr chooses the job's GPUs", name),
                    "leave it out, and ask for cards with --gpus N or --gpus MODEL:N"};
    }
}

void share_thread_counts(std::vector<std::string>& environment, std::int64_t ranks) {
    const std::vector<std::string> values = drop_defaults(environment);
    if (values.empty()) return;
    const auto share = [&](std::size_t place) {
        const std::string& count = values[std::min(place, values.size() - 1)];
        return std::max<std::int64_t>(parse_integer(count).value_or(1) / ranks, 1);
    };
    add_defaults(environment, share(0), share(1));
}

void add_own_variables(std::vector<std::string>& environment, const AttemptKey& key,
                       const JobSpec& spec, const Surroundings& surroundings) {
    const auto add = [&](std::string_view name, const auto& value) {
        environment.push_back(fmt::format("{}={}", name, value));
    };
    // The variables that differ between tasks come last, because only those are sent for each task.
    set_variable(environment, "PWD", spec.cwd);
    add_defaults(environment, surroundings.share.cores, surroundings.share.cpus);
    set_gpu_variables(environment, {surroundings.topology.gpus, surroundings.share.gpus,
                                    surroundings.closes_gpus});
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
