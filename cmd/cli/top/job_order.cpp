#include "cmd/cli/top/job_order.hpp"

#include <algorithm>

#include "cmd/client/records.hpp"

namespace rmgr::cli::top {
namespace {

constexpr std::size_t most_ended = 100;

Selector started_jobs() {
    return {.states = {JobState::running, JobState::paused}};
}

}  // namespace

RangeSet JobOrder::select(Client& client, Selector select, const RangeSet& among) const {
    select.name = filter_.name;
    select.user = filter_.user;
    select.queue = filter_.queue;
    among.for_each([&](JobId id) { select.ids.push_back(id); });
    return client.call(message::Select{std::move(select)}).ids;
}

void JobOrder::update(Client& client, const RangeSet& changed) {
    if (changed.empty()) return;
    unfinished_.remove(changed);
    started_.remove(changed);
    unfinished_.add(select(client, {.ended = false}, changed));
    started_.add(select(client, started_jobs(), changed));
    add_ended(client, changed);
}

void JobOrder::update_all(Client& client) {
    const RangeSet were_unfinished =
        std::exchange(unfinished_, select(client, {.ended = false}, {}));
    RangeSet candidates = std::exchange(started_, select(client, started_jobs(), {}));
    message::List newest{.select = filter_, .newest_first = true};
    newest.select.ended = true;
    for_each_brief(client, newest, most_ended, [&](const JobRecord& job) {
        const JobId id = job.id.value_or(0);
        if (id > highest_ended_ || were_unfinished.contains(id)) candidates.add(id);
    });
    add_ended(client, std::move(candidates));
}

void JobOrder::add_ended(Client& client, RangeSet candidates) {
    // A job may have changed state between two requests. Its event then arrives later.
    unfinished_.add(started_);
    candidates.remove(unfinished_);
    std::erase_if(ended_,
                  [&](JobId id) { return unfinished_.contains(id) || candidates.contains(id); });
    if (candidates.empty()) return;
    std::vector<JobId> fresh;
    select(client, {.ended = true}, candidates).for_each([&](JobId id) {
        fresh.push_back(id);
        highest_ended_ = std::max(highest_ended_, id);
    });
    ended_.insert(ended_.begin(), fresh.rbegin(), fresh.rend());
    ended_.resize(std::min(ended_.size(), most_ended));
}

Order JobOrder::entries() const {
    Order order;
    order.reserve(static_cast<std::size_t>(unfinished_.size()) + ended_.size());
    RangeSet waiting = unfinished_;
    waiting.remove(started_);
    const auto add = [&](JobId id) { order.push_back({{id}}); };
    started_.for_each(add);
    waiting.for_each(add);
    for (const JobId id : ended_) order.push_back({{id}, true});
    return order;
}

std::vector<JobKey> first_tasks(Client& client, JobId array, std::vector<JobState> states,
                                std::int64_t most) {
    const message::List request{.select = {.ids = {array}, .states = std::move(states)},
                                .tasks = true};
    std::vector<JobKey> keys;
    for_each_brief(client, request, most,
                   [&](const JobRecord& task) { keys.push_back(JobKey::of(task)); });
    return keys;
}

Order task_order(Client& client, JobId array) {
    using enum JobState;
    Order order;
    RangeSet listed;
    for (const std::vector<JobState>& kind : {std::vector{running, paused},
                                              {failed},
                                              {pending, held},
                                              {succeeded, cancelled, skipped}}) {
        for (const JobKey& key : first_tasks(client, array, kind, most_tasks_of_a_kind)) {
            if (listed.contains(key.task.value_or(0))) continue;
            listed.add(key.task.value_or(0));
            order.push_back({key, has_ended(kind.front())});
        }
    }
    return order;
}

std::size_t locate(const Order& order, const Cursor& cursor, std::size_t reach) {
    if (order.empty()) return 0;
    const std::size_t place = std::min(cursor.index, order.size() - 1);
    if (!cursor.on || order[place].key == cursor.on->key) return place;
    const auto found = std::ranges::find(order, cursor.on->key, &Entry::key);
    if (found == order.end()) return place;
    const auto index = static_cast<std::size_t>(found - order.begin());
    return found->ended && !cursor.on->ended && index > place + reach ? place : index;
}

}  // namespace rmgr::cli::top
