// Fetches jobs' records from the broker. A listing of any length comes a page at a time.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cmd/client/client.hpp"

namespace rmgr {

// Of one task of a job, or else of the job as a whole.
Selector selector_for(JobId id, std::optional<TaskId> task = {});
JobRecord fetch_record(Client& client, JobId id, std::optional<TaskId> task = {});

// Selectors for `ids`, few enough in each for one request, until `visit` returns false.
void for_each_selector(const RangeSet& ids, const std::vector<TaskRange>& tasks,
                       const std::function<bool(Selector)>& visit);

// Each of the rest lists the first `most` of the request, or else all of it.
using Most = std::optional<std::int64_t>;

// In these two, `visit` may use the client.
void for_each_page(Client& client, message::List request, Most most,
                   const std::function<void(std::vector<JobRecord>&)>& visit);
void for_each_record(Client& client, message::List request, Most most,
                     const std::function<void(JobRecord&)>& visit);
// The records have only what brief.hpp carries. `visit` must not use the client.
void for_each_brief(Client& client, message::List request, Most most,
                    const std::function<void(const JobRecord&)>& visit);

}  // namespace rmgr
