// Remembers which unfinished job writes to each named log, so that no second job overwrites it.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "core/job/attempt.hpp"

namespace rmgr {

// It is kept in memory only. Of an array, only the first task's logs count.
class LogOwners {
public:
    using IsUnfinished = std::function<bool(JobId)>;

    // Throws if an unfinished job has one of this job's logs. `origin` is the node that the job
    // was submitted from, which is where its logs are.
    void require_free(const JobSpec& spec, NodeId origin, const IsUnfinished& is_unfinished);
    void add(JobId job, const JobSpec& spec, NodeId origin);

private:
    std::map<std::pair<NodeId, std::string>, JobId> owners_;
    std::size_t prune_at_ = 0;
    JobId newest_ = 0;
};

}  // namespace rmgr
