#include "core/launch/log_owners.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/placeholders/file_expansion.hpp"

namespace rmgr {
namespace {

// A name that still has a placeholder, such as `{id}`, differs from job to job.
std::vector<std::string> overwritten_logs(const JobSpec& spec) {
    std::vector<std::string> logs;
    for (const auto* pattern : {&spec.output, &spec.error}) {
        if (!*pattern || spec.dialect || spec.appends) continue;
        const std::string log = expand_file(**pattern, FileUse::log, spec, std::nullopt,
                                            spec.numbering().number_at(1), {});
        if (log.find('{') == std::string::npos && !is_device_path(log))
            logs.push_back(normalised_path(log));
    }
    return logs;
}

}  // namespace

void LogOwners::require_free(const JobSpec& spec, NodeId origin,
                             const IsUnfinished& is_unfinished) {
    if (owners_.size() > prune_at_) {
        std::erase_if(owners_, [&](const auto& entry) { return !is_unfinished(entry.second); });
        prune_at_ = 2 * owners_.size();
    }
    for (const std::string& log : overwritten_logs(spec)) {
        const auto found = owners_.find({origin, log});
        if (found == owners_.end() || !is_unfinished(found->second)) continue;
        // A job that runs only if the owner fails is meant to replace its output.
        const Dependency fallback{Condition::after_failure, found->second};
        if (std::ranges::count(spec.rules.dependencies, fallback) > 0) continue;
        throw Error{ErrorKind::refused,
                    fmt::format("this job would overwrite {}, the log of the unfinished job {}",
                                printable(log), found->second),
                    "name another file, or put {id} in the name"};
    }
}

void LogOwners::add(JobId job, const JobSpec& spec, NodeId origin) {
    // An id is given out again after a commit has failed.
    if (std::exchange(newest_, job) >= job)
        std::erase_if(owners_, [&](const auto& entry) { return entry.second >= job; });
    for (const std::string& log : overwritten_logs(spec)) owners_[{origin, log}] = job;
}

}  // namespace rmgr
