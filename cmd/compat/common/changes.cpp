#include "cmd/compat/common/changes.hpp"

#include <algorithm>
#include <map>

#include "cmd/client/changes.hpp"
#include "cmd/compat/common/text.hpp"
#include "core/base/error.hpp"

namespace rmgr::compat {

bool add_to(Selector& select, const JobRecord& job, const std::optional<Numbering>& tasks) {
    const JobId id = job.id.value();
    if (tasks && !job.array) return false;
    if (job.array) {
        const Numbering own = Numbering::parse(*job.array);
        const RangeSet positions = tasks ? own.positions_like(tasks->all(), *tasks) : own.all();
        if (positions.empty()) return false;
        for (const auto& range : positions.ranges())
            select.tasks.push_back({id, own.number_at(range.first), own.number_at(range.last)});
    }
    select.ids.push_back(id);
    return true;
}

Selector normalized(Selector select) {
    std::map<JobId, RangeSet> tasks;
    for (const TaskRange& range : std::exchange(select.tasks, {}))
        tasks[range.job].add(range.first, range.last);
    for (const auto& [id, numbers] : tasks) {
        for (const auto& range : numbers.ranges())
            select.tasks.push_back({id, range.first, range.last});
    }
    std::ranges::sort(select.ids);
    select.ids.erase(std::ranges::unique(select.ids).begin(), select.ids.end());
    return select;
}

message::Changed change(Client& client, message::Change request) {
    if (request.select.ids.empty()) return {};
    request.select = normalized(std::move(request.select));
    return send_change(client, request);
}

void refuse_empty_filter(std::string_view list, const std::string& what) {
    if (list_items(list).empty())
        throw Error{ErrorKind::usage, what + " is empty", "give it a value, or leave it out"};
}

}  // namespace rmgr::compat
