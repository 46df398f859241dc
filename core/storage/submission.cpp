#include "core/storage/submission.hpp"

#include <utility>

namespace rmgr {
namespace {

std::optional<RangeSet> unless_empty(const RangeSet& set) {
    return set.empty() ? std::nullopt : std::optional{set};
}

// Each task of an array has its own files, so the array's record shows the pattern.
std::optional<std::string> pattern_in(const std::string& cwd, std::optional<std::string> pattern) {
    if (!pattern || pattern->starts_with('/')) return pattern;
    return cwd + (cwd.ends_with('/') ? "" : "/") + *pattern;
}

}  // namespace

TaskCounts counts_of_plain(JobState state) {
    TaskCounts counts{.total = 1};
    counts[state] = 1;
    return counts;
}

JobRecord new_record(const Submission& submission) {
    const JobSpec& spec = submission.spec;
    JobRecord record{.array = spec.array,
                     .name = spec.name,
                     .user = submission.user,
                     .queue = spec.queue.value_or(std::string{default_queue}),
                     .account = spec.account,
                     .command = spec.command,
                     .script = submission.script_path,
                     .cwd = spec.cwd,
                     .output = pattern_in(spec.cwd, spec.output),
                     .error = pattern_in(spec.cwd, spec.error ? spec.error : spec.output),
                     .default_log = !spec.output && !submission.attachment,
                     .request = spec.request,
                     .rules = spec.rules,
                     .notify = spec.notify,
                     .send = spec.send,
                     .fetch = spec.fetch,
                     .dialect = spec.dialect,
                     .tags = spec.tags,
                     .ignored = spec.ignored};
    set_allocation(record, {});
    return record;
}

Grant grant_of(const Share& share, std::string node) {
    return {.node = std::move(node),
            .cpus = share.cpus,
            .cores = share.cores,
            .memory = share.memory > 0 ? std::optional{share.memory} : std::nullopt,
            .pinned = unless_empty(share.pinned),
            .memory_nodes = unless_empty(share.memory_nodes),
            .gpus = share.gpus,
            .gpu_memory = share.gpu_memory,
            .use = share.use};
}

void set_allocation(JobRecord& record, std::vector<Grant> grants) {
    const Request& request = record.request;
    record.limits = limits_for(request, grants.empty() ? request.cpus : grants[0].cpus,
                               (grants.empty() ? request.memory : grants[0].memory).value_or(0),
                               record.limits.grace);
    record.allocation = std::move(grants);
}

}  // namespace rmgr
