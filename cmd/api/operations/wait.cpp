#include "cmd/api/operations/wait.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"

namespace rmgr {

RangeSet without_own_job(RangeSet picked, const Selector& select, std::optional<JobId> own_job) {
    // A task may wait for other tasks of its array.
    if (!own_job || std::ranges::count(select.tasks, *own_job, &TaskRange::job) > 0) return picked;
    if (std::ranges::count(select.ids, *own_job) > 0) {
        throw Error{ErrorKind::refused, fmt::format("job {} cannot wait for itself", *own_job),
                    "name other jobs; a bare 'rmgr wait' covers those that it submitted"};
    }
    picked.remove(RangeSet{*own_job});
    return picked;
}

}  // namespace rmgr
