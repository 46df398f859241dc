// Parses the ids and filters that choose jobs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "cmd/api/options/arguments.hpp"
#include "core/base/range_set.hpp"
#include "core/job/selector.hpp"

namespace rmgr {

struct NamedJob {
    JobId id = 0;
    RangeSet tasks;  // These are task numbers. An empty set means the whole job.
};
// Accepts `12`, `12.3`, `12.3-9` or `12.1,4-6`.
NamedJob parse_job(std::string_view text);
// Fills `ids` and `tasks`, sorted and without duplicates.
Selector parse_jobs(std::span<const std::string> words);
// Returns `12`, or `12.3` for a task.
std::string id_text(JobId id, std::optional<TaskId> task);

bool has_filters(const Arguments& arguments);
// Reads the operands as ids, and every filter but --where, which needs a broker.
Selector parse_selector(const Arguments& arguments);

}  // namespace rmgr
