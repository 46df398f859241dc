// The environment variables of a job, and the names of its log files.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/job/attempt.hpp"
#include "core/job/job.hpp"
#include "core/pool/topology.hpp"

namespace rmgr {

// Returns the NAME of NAME=VALUE.
std::string_view variable_name(std::string_view entry);
std::optional<std::string_view> find_variable(const std::vector<std::string>& environment,
                                              std::string_view name);
void set_variable(std::vector<std::string>& environment, std::string_view name,
                  std::string_view value);

// Each of `entries` is NAME=VALUE.
void set_variables(std::vector<std::string>& environment, std::span<const std::string> entries);

// This variable keeps a command from starting a broker that would be killed when the command ends.
constexpr const char* no_start_variable = "RM_NO_START";

// Drops RM_HOME and the variables that rmgr gives each job.
void drop_own_variables(std::vector<std::string>& environment);
// Both functions throw if a user has set a variable that the job would not get.
void check_settable(std::string_view entry);
void check_gpu_choice(std::span<const std::string> entries, const Request& request);
// Divides the thread counts that rmgr chose among the ranks on a node.
void share_thread_counts(std::vector<std::string>& environment, std::int64_t ranks);
// Describes where an attempt runs, for use in its variables.
struct Surroundings {
    const Share& share;        // NOLINT(*-ref-data-members): an argument list
    const Topology& topology;  // NOLINT(*-ref-data-members)
    std::vector<std::string> nodes;
    std::string_view socket;
    std::size_t rank = 0;      // This is the index of the share's node in `nodes`.
    bool closes_gpus = false;  // The job cannot open the node's other GPUs.
};
void add_own_variables(std::vector<std::string>& environment, const AttemptKey& key,
                       const JobSpec& spec, const Surroundings& surroundings);

// Tells a --notify command how its job ended.
void add_ending_variables(std::vector<std::string>& environment, std::string_view name,
                          const TaskCounts& counts);

// An attempt writes here if the user named no log. No folder gets more than a thousand entries.
std::string default_log(std::string_view log_directory, const AttemptKey& key, bool in_array);

std::string notify_log(std::string_view log_directory, JobId job);

struct LogPaths {
    std::optional<std::string> output;
    std::optional<std::string> error;
};
LogPaths log_paths(const JobSpec& spec, bool attached, const AttemptKey& key,
                   std::string_view log_directory, std::span<const std::string> values = {},
                   const std::optional<std::string>& node = {});

}  // namespace rmgr
