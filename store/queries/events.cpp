// Reads events. There is no index by task, so a task's events are filtered from those of its job.
#include "store/queries/events.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "store/queries/job_queries.hpp"

namespace rmgr {
namespace {

constexpr std::int64_t most_examined_at_once = 20'000;

RangeSet numbers_of(const RangeSet& positions, const Numbering& numbering) {
    RangeSet numbers;
    for (const auto& range : positions.ranges()) {
        numbers.add(numbering.number_at(range.first), numbering.number_at(range.last));
    }
    return numbers;
}

}  // namespace

bool concerns(const EventRecord& event, std::span<const TaskRange> ranges) {
    if (!event.task && !event.tasks) return true;
    bool narrowed = false;
    for (const TaskRange& range : ranges) {
        if (range.job != event.job) continue;
        narrowed = true;
        const auto next = event.tasks ? event.tasks->from(range.first) : std::nullopt;
        if (next && next->first <= range.last) return true;
        if (event.task >= range.first && event.task <= range.last) return true;
    }
    return !narrowed;
}

// Reads forwards from `after`, or else backwards from the end, until `visit` returns false. The
// limit saves SQLite from sorting all events of several jobs.
void JobQueries::scan_events(const EventFilter& filter, std::optional<std::int64_t> after,
                             std::int64_t most,
                             const std::function<bool(EventRecord&, bool)>& visit) {
    std::string_view jobs = "job IN (SELECT value FROM json_each(?1))";
    if (filter.ids.empty()) jobs = "1";
    if (filter.ids.size() == 1) jobs = "job = json_extract(?1, '$[0]')";  // This needs no sort.
    Query query = database_->query(
        fmt::format(
            "SELECT sequence, time, job, task, positions, attempt, event, state, detail, admin"
            " FROM events WHERE {} AND sequence > ?2 ORDER BY sequence {} LIMIT ?3",
            jobs, after ? "ASC" : "DESC"),
        json_list(filter.ids), after.value_or(0), most);
    for (EventRecord event; query.next(event);) {
        if (event.tasks) event.tasks = numbers_of(*event.tasks, numbering_of(event.job.value()));
        if (event.tasks && event.tasks->size() == 1) {
            event.task = event.tasks->front();
            event.tasks.reset();
        }
        if (!visit(event, concerns(event, filter.tasks))) return;
    }
}

EventBatch JobQueries::events(const EventFilter& filter, std::int64_t after, std::int64_t limit) {
    EventBatch batch{.cursor = after};
    std::int64_t examined = 0;
    const std::int64_t most = filter.tasks.empty() ? limit : most_examined_at_once;
    scan_events(filter, after, most, [&](EventRecord& event, bool matches) {
        batch.cursor = event.sequence;
        if (matches) batch.events.push_back(event);
        batch.more = std::ssize(batch.events) == limit || ++examined == most;
        return !batch.more;
    });
    return batch;
}

std::int64_t JobQueries::cursor_before_last(const EventFilter& filter, std::int64_t count) {
    std::int64_t cursor = 0;
    constexpr std::int64_t all = std::numeric_limits<std::int64_t>::max();
    const std::int64_t most = filter.tasks.empty() && count < all ? count + 1 : all;
    scan_events(filter, std::nullopt, most, [&](const EventRecord& event, bool matches) {
        if (matches && count-- == 0) cursor = event.sequence;
        return cursor == 0;
    });
    return cursor;
}

}  // namespace rmgr
