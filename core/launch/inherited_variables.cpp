#include "core/launch/inherited_variables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/launch/environment.hpp"
#include "core/launch/transfer_list.hpp"

namespace rmgr {
namespace {

using Environment = std::vector<std::string>;

// Both variables hold lists with colons, and neither reaches the job.
constexpr std::string_view parent_folders_variable = "RM_PARENT_FOLDERS";
constexpr std::string_view given_variable = "RM_GIVEN";

constexpr auto temporary_variables = name_list("TMPDIR", "TMP", "TEMP", "TEMPDIR");
constexpr std::string_view runtime_variable = "XDG_RUNTIME_DIR";
constexpr auto scratch_variables =
    name_list("RM_TMPDIR", "RM_SCRATCH", "_CONDOR_SCRATCH_DIR", "SLURM_TMPDIR", "FLUX_JOB_TMPDIR",
              "__LSF_JOB_TMPDIR__");

// The lists of names leave out each system's settings, such as SLURM_CONF and SGE_ROOT.
struct JobSystem {
    std::string_view sign;   // This variable is set in each of the system's jobs.
    std::string_view names;  // Spaces separate the names, and `*` matches any ending.
    std::string_view id;     // This variable holds the id that a job's TMPDIR is named after.
    std::string_view thread_counts;  // The real system sets these, but our dialect does not.
};

constexpr auto job_systems = std::to_array<JobSystem>({
    {"RM_JOB_ID", "RM_STEPS"},
    {"SLURM_JOB_ID",
     "SLURM_JOB* SLURM_ARRAY_* SLURM_STEP* SLURM_CPU* SLURM_MEM_* SLURM_GPU* SLURM_NTASKS* "
     "SLURM_NPROCS SLURM_NNODES SLURM_NODE* SLURM_PROCID SLURM_LOCALID SLURM_GTIDS SLURM_TASK* "
     "SLURM_SUBMIT_* SLURM_RESTART_COUNT SLURM_OPEN_MODE SLURM_OVERCOMMIT SLURM_EXPORT_ENV "
     "SLURM_CLUSTER_NAME SLURM_LAUNCH_* SLURM_SRUN_* SLURM_TOPOLOGY_* SLURM_PRIO_PROCESS "
     "SLURM_UMASK SLURM_TRES_* SLURM_DISTRIBUTION SLURM_THREADS_PER_CORE SLURM_HET_* SLURM_PMI* "
     "SLURM_PTY_* SLURM_SCRIPT_CONTEXT SLURM_TMPDIR SLURM_OOM_KILL_STEP SLURM_RLIMIT_* SLURMD_* "
     "HYDRA_BOOTSTRAP HYDRA_LAUNCHER_EXTRA_ARGS I_MPI_HYDRA_BOOTSTRAP* OMPI_MCA_plm_slurm_args "
     "PRTE_MCA_plm_slurm_args GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK",
     "SLURM_JOB_ID"},
    {"SGE_STDOUT_PATH",
     "JOB_ID JOB_NAME JOB_SCRIPT REQUEST REQNAME NSLOTS NHOSTS NQUEUES QUEUE HOSTNAME ENVIRONMENT "
     "RESTARTED PE PE_HOSTFILE SGE_TASK_* SGE_O_* SGE_STD* SGE_ACCOUNT SGE_CLUSTER_NAME "
     "SGE_CWD_PATH SGE_BINDING SGE_JOB_SPOOL_DIR SGE_HGR_*",
     "JOB_ID"},
    {"_CONDOR_SCRATCH_DIR",
     "_CONDOR_SCRATCH_DIR _CONDOR_JOB_AD _CONDOR_JOB_IWD _CONDOR_JOB_PIDS _CONDOR_MACHINE_AD "
     "_CONDOR_SLOT _CONDOR_CHIRP_CONFIG _CONDOR_ANCESTOR_* _CONDOR_WRAPPER_ERROR_FILE "
     "_CONDOR_Assigned* _CONDOR_CREDS BATCH_SYSTEM GPU_DEVICE_ORDINAL",
     "",
     "CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS "
     "OMP_THREAD_LIMIT OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS "
     "TF_LOOP_PARALLEL_ITERATIONS TF_NUM_THREADS"},
    {"PBS_JOBID",
     "PBS_JOB* PBS_O_* PBS_ARRAY* PBS_NODE* PBS_QUEUE PBS_ENVIRONMENT PBS_TASKNUM PBS_MOMPORT "
     "PBS_NP PBS_NUM_* PBS_GPUFILE PBS_VNODENUM PBS_WALLTIME NCPUS",
     "PBS_JOBID", "OMP_NUM_THREADS"},
    {"LSB_JOBID",
     "LSB_JOB* LSB_HOSTS LSB_MCPU_HOSTS LSB_DJOB_* LSB_QUEUE LSB_BATCH_JID LS_SUBCWD LS_JOBPID "
     "__LSF_JOB_TMPDIR__",
     "LSB_JOBID"},
    {"FLUX_JOB_ID", "FLUX_JOB_* FLUX_TASK_* FLUX_KVS_NAMESPACE FLUX_PMI_*"},
    {"PMI_RANK", "PMI_* MPI_LOCALNRANKS MPI_LOCALRANKID MPIR_CVAR_CH3_INTERFACE_HOSTNAME"},
    {"PMIX_RANK",
     "PMIX_RANK PMIX_ID PMIX_NAMESPACE PMIX_SERVER_* PMIX_SYSTEM_TMPDIR PMIX_DSTORE_* "
     "PMIX_HOSTNAME PMIX_VERSION PMIX_SECURITY_MODE PMIX_PTL_MODULE PMIX_GDS_MODULE PMIX_BFROP_* "
     "PMIX_PARAM_FILE_PASSED PRTE_LAUNCHED"},
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_* OMPI_WORLD_* OMPI_UNIVERSE_SIZE OMPI_MCA_orte_* OMPI_MCA_ess* "
     "OMPI_MCA_pmix OMPI_MCA_num_procs OMPI_MCA_initial_wdir OMPI_FILE_LOCATION OMPI_COMMAND "
     "OMPI_ARGV OMPI_NUM_APP_CTX OMPI_FIRST_RANKS OMPI_APP_CTX_NUM_PROCS"},
    {"TORCHELASTIC_RUN_ID",
     "TORCHELASTIC_* RANK LOCAL_RANK WORLD_SIZE LOCAL_WORLD_SIZE GROUP_RANK GROUP_WORLD_SIZE "
     "ROLE_NAME ROLE_RANK ROLE_WORLD_SIZE MASTER_ADDR MASTER_PORT"},
});

std::string_view value_in(std::string_view entry) {
    return entry.substr(std::min(variable_name(entry).size() + 1, entry.size()));
}

bool is_temporary(std::string_view name) {
    return std::ranges::count(temporary_variables, name) > 0;
}

void drop_named(Environment& environment, std::string_view names) {
    for (const std::string_view pattern : split(names, ' ')) {
        std::erase_if(environment, [&](const std::string& entry) {
            return pattern.ends_with('*') ? entry.starts_with(pattern.substr(0, pattern.size() - 1))
                                          : variable_name(entry) == pattern;
        });
    }
}

// Matches /scratch/812/tmp, /tmp/812.1.all.q and /tmp/job_812, but not /scratch/user812.
bool is_named_after(std::string_view path, std::string_view id) {
    constexpr std::string_view separators = "/._-";
    for (std::size_t at = path.find(id, 1); !id.empty() && at != std::string_view::npos;
         at = path.find(id, at + 1)) {
        const std::string_view next = path.substr(at + id.size(), 1);
        if (separators.find(path[at - 1]) != std::string_view::npos &&
            separators.find(next) != std::string_view::npos)
            return true;
    }
    return false;
}

// Returns the folders that are removed when the submitting job ends.
std::vector<std::string> folders_of_parent(const Environment& environment) {
    std::vector<std::string> folders;
    const auto value = [&](std::string_view name) {
        return find_variable(environment, name).value_or("");
    };
    folders.reserve(scratch_variables.size());
    for (const std::string_view name : scratch_variables) folders.emplace_back(value(name));
    const std::string_view tmp = value("TMPDIR");
    for (const JobSystem& system : job_systems) {
        if (!system.id.empty() && !value(system.sign).empty() &&
            is_named_after(tmp, value(system.id)))
            folders.emplace_back(tmp);
    }
    // A job in another system's dialect has a folder for our own files.
    for (const std::string_view path : {tmp, value("RM_STEPS")}) {
        if (const auto at = path.rfind(fmt::format("/{}", own_file_prefix));
            at != std::string_view::npos && !value("RM_JOB_ID").empty())
            folders.emplace_back(path.substr(0, at));
    }
    // A nested instance ends before the folder that holds it is removed.
    std::erase_if(folders, [&](const std::string& folder) {
        return folder.size() < 2 || !folder.starts_with('/') || is_within(value("RM_HOME"), folder);
    });
    return folders;
}

bool is_within_any(std::string_view path, const std::vector<std::string>& folders) {
    return std::ranges::any_of(folders,
                               [&](const std::string& folder) { return is_within(path, folder); });
}

// Removes the folders from a search path. Returns false if the whole variable must be dropped,
// which is the case for any other variable that names one.
bool remove_folders(std::string& entry, const std::vector<std::string>& folders) {
    const std::string name{variable_name(entry)};
    const auto parts = split(value_in(entry), ':');
    std::vector<std::string> kept;
    for (const std::string_view part : parts) {
        // D-Bus writes `unix:path=/run/user/1000/bus`.
        if (!is_within_any(part.substr(part.starts_with("path=") ? 5 : 0), folders))
            kept.emplace_back(part);
    }
    if (kept.size() == parts.size()) return true;
    entry = name + '=' + join(kept, ":");
    return name.ends_with("PATH") && !kept.empty();
}

void add_to_list(Environment& environment, std::string_view list, std::string_view item) {
    const auto before = find_variable(environment, list);
    set_variable(environment, list,
                 before ? fmt::format("{}:{}", *before, item) : std::string{item});
}

}  // namespace

void drop_parent_variables(Environment& environment) {
    const std::vector<std::string> folders = folders_of_parent(environment);
    const bool is_in_our_job = find_variable(environment, "RM_JOB_ID").has_value();
    for (const JobSystem& system : job_systems) {
        if (!find_variable(environment, system.sign)) continue;
        drop_named(environment, system.names);
        if (!is_in_our_job) drop_named(environment, system.thread_counts);
    }
    // These folders would disappear while the new job runs, so a check at its start is not enough.
    std::erase_if(environment, [&](const std::string& entry) {
        return is_temporary(variable_name(entry)) && is_within_any(value_in(entry), folders);
    });
    for (const std::string& folder : folders) {
        const std::vector commands{fmt::format("{}/{}bin", folder, own_file_prefix)};
        for (std::string& entry : environment) {
            if (variable_name(entry) == "PATH") remove_folders(entry, commands);
        }
        add_to_list(environment, parent_folders_variable, folder);
    }
}

void set_given_variables(Environment& environment, std::span<const std::string> entries) {
    set_variables(environment, entries);
    for (const std::string_view entry : entries) {
        const std::string_view name = variable_name(entry);
        if (is_temporary(name) || name == runtime_variable ||
            (value_in(entry).starts_with('/') &&
             find_variable(environment, parent_folders_variable)))
            add_to_list(environment, given_variable, name);
    }
}

bool is_given(const Environment& environment, std::string_view name) {
    const auto given = find_variable(environment, given_variable);
    return given && std::ranges::count(split(*given, ':'), name) > 0;
}

std::optional<Environment> without_missing_folders(
    const Environment& environment, const std::function<bool(const std::string&)>& is_missing) {
    std::vector<std::string_view> dropped;
    std::vector<std::string> gone;  // Everything below these is gone too.
    for (const std::string_view entry : environment) {
        if (!entry.starts_with('T') && !entry.starts_with('X') && !entry.starts_with("RM_"))
            continue;
        const std::string_view name = variable_name(entry);
        if (name == parent_folders_variable) {
            for (const std::string_view folder : split(value_in(entry), ':')) {
                if (folder.starts_with('/') && is_missing(std::string{folder}))
                    gone.emplace_back(folder);
            }
        }
        const bool names_missing_folder =
            (is_temporary(name) || name == runtime_variable) && value_in(entry).starts_with('/') &&
            !is_given(environment, name) && is_missing(std::string{value_in(entry)});
        if (names_missing_folder && name == runtime_variable) gone.emplace_back(value_in(entry));
        if (names_missing_folder || name == parent_folders_variable || name == given_variable)
            dropped.push_back(name);
    }
    if (dropped.empty()) return std::nullopt;
    Environment result;
    for (std::string entry : environment) {
        const std::string_view name = variable_name(entry);
        if (std::ranges::count(dropped, name) > 0) continue;
        if (name.starts_with("RM_") || name == "HOME" || is_given(environment, name) ||
            remove_folders(entry, gone))
            result.push_back(std::move(entry));
    }
    return result;
}

}  // namespace rmgr
