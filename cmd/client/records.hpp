// Fetches job records from the broker, one page at a time.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cmd/client/client.hpp"

namespace rmgr {

// These two refer to one task, or to the whole job if no task is given.
Selector selector_for(JobId id, std::optional<TaskId> task = {});
JobRecord fetch_record(Client& client, JobId id, std::optional<TaskId> task = {});

// Splits `ids` into selectors that each fit one request, and stops when `visit` returns false.
void for_each_selector(const RangeSet& ids, const std::vector<TaskRange>& tasks,
                       const std::function<bool(Selector)>& visit);

// The functions below list at most this many records, or all of them if it is not set.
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
