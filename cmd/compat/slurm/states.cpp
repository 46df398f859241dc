#include "cmd/compat/slurm/states.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/compat/slurm/values.hpp"
#include "core/base/text.hpp"

namespace rmgr::compat::slurm {
namespace {

// Our jobs can be in only the first ten states.
constexpr auto states = std::to_array<StateName>(
    {{"PD", "PENDING"},      {"R", "RUNNING"},       {"S", "SUSPENDED"},
     {"CG", "COMPLETING"},   {"CD", "COMPLETED"},    {"CA", "CANCELLED"},
     {"F", "FAILED"},        {"TO", "TIMEOUT"},      {"OOM", "OUT_OF_MEMORY"},
     {"NF", "NODE_FAIL"},    {"BF", "BOOT_FAIL"},    {"CF", "CONFIGURING"},
     {"DL", "DEADLINE"},     {"PR", "PREEMPTED"},    {"RD", "RESV_DEL_HOLD"},
     {"RF", "REQUEUE_FED"},  {"RH", "REQUEUE_HOLD"}, {"RQ", "REQUEUED"},
     {"RS", "RESIZING"},     {"RV", "REVOKED"},      {"SI", "SIGNALING"},
     {"SE", "SPECIAL_EXIT"}, {"SO", "STAGE_OUT"},    {"ST", "STOPPED"}});

std::string_view brief_state(const Entry& entry) {
    const JobRecord& job = entry.job;
    if (entry.is_running() && job.cause == Cause::cancelling) return "CG";
    if (entry.is_running()) return job.state == JobState::paused ? "S" : "R";
    if (!has_ended(job.state)) return "PD";
    if (job.state != JobState::failed) return job.state == JobState::succeeded ? "CD" : "CA";
    if (job.reason == Reason::timeout || job.reason == Reason::cpu_time) return "TO";
    if (job.reason == Reason::lost) return "NF";
    return job.reason == Reason::out_of_memory ? "OOM" : "F";
}

}  // namespace

Words states_called(std::string_view word) {
    const std::string name = upper_case(word);
    Words briefs;
    for (const auto& [brief, full] : states) {
        if (name == brief || name == full || name == "ALL") briefs.emplace_back(brief);
    }
    if (!briefs.empty()) return briefs;
    throw Error{ErrorKind::usage, "Invalid job state specified: " + printable(word),
                "give states such as PENDING, RUNNING or COMPLETED, or all"};
}

StateName state_of(const Entry& entry) {
    return *std::ranges::find(states, brief_state(entry), &StateName::brief);
}

std::string reason_of(const Entry& entry) {
    const JobRecord& job = entry.job;
    const std::string_view state = brief_state(entry);
    if (job.state == JobState::skipped) return "DependencyNeverSatisfied";
    if (state == "F") return job.reason == Reason::launch ? "JobLaunchFailure" : "NonZeroExitCode";
    if (state == "TO") return "TimeLimit";
    if (state == "OOM") return "OutOfMemory";
    if (state != "PD") return "None";
    if (job.state != JobState::pending) return "JobHeldUser";
    if (job.rules.begin > wall_time() || job.retry_at) return "BeginTime";
    if (job.cause == Cause::max_running) return "JobArrayTaskLimit";
    return entry.awaits_jobs() ? "Dependency" : "Resources";
}

std::string exit_code_of(const Entry& entry) {
    return fmt::format("{}:{}",
                       entry.job.exit_code.value_or(
                           entry.job.state == JobState::failed && !entry.job.signal ? 1 : 0),
                       entry.job.signal.value_or(0));
}

std::string dependencies_of(const Entry& entry) {
    Words parts;
    for (const Dependency& parent : entry.job.rules.dependencies) {
        const auto name =
            name_list("afterok", "afterany", "afternotok", "aftercorr", "after", "afternotok")
                .at(static_cast<std::size_t>(parent.condition));
        parts.push_back(fmt::format("{}:{}{}", name, parent.job,
                                    parent.task ? fmt::format("_{}", *parent.task) : ""));
    }
    return parts.empty() || brief_state(entry) != "PD"
               ? "(null)"
               : join(parts, entry.job.rules.any_dependency ? "?" : ",");
}

std::int64_t cpus_of(const Entry& entry) {
    return entry.job.limits.cpus * entry.job.request.node_count;
}

std::string resources_of(const Entry& entry) {
    const Request& request = entry.job.request;
    return fmt::format(
        "cpu={}{}{},node={}", cpus_of(entry),
        request.gpus > 0 ? fmt::format(",gres/gpu={}", request.gpus * request.node_count) : "",
        request.memory ? ",mem=" + memory_text(*request.memory * request.node_count) : "",
        request.node_count);
}

std::string nodes_of(const Entry& entry) {
    return printable(join(entry.job.nodes, ","));
}

}  // namespace rmgr::compat::slurm
