#include "core/control/clients/waiters.hpp"

#include <algorithm>
#include <utility>

#include "core/messages/worker.hpp"
#include "core/schedule/lenders.hpp"

namespace rmgr::control {
namespace {

constexpr Duration inspection_timeout = std::chrono::seconds{1};
// The limit is for each connection. A command needs two.
constexpr std::ptrdiff_t max_open_requests = 16;
constexpr Duration news_interval = std::chrono::milliseconds{100};

}  // namespace

void Waiters::enforce_request_limit(ClientId client) {
    const auto is_theirs = [&](const auto& waiter) { return waiter.caller.client == client; };
    const auto drop_oldest = [&](auto& waiters) {
        if (std::ranges::count_if(waiters, is_theirs) < max_open_requests) return;
        const auto oldest = std::ranges::find_if(waiters, is_theirs);
        state_->refuse(oldest->caller,
                       {ErrorKind::refused, "this connection has too many requests open",
                        "wait for all the jobs in one request"});
        waiters.erase(oldest);
    };
    drop_oldest(job_waiters_);
    drop_oldest(followers_);
}

// If the client names no task of its array, any task that does not wait yet is taken to be the
// client's.
std::optional<AttemptKey> Waiters::attempt_of(const message::Wait& request) const {
    std::optional<AttemptKey> found;
    if (!request.waiter) return found;
    for (const AttemptKey& key : state_->cluster().attempts_of(*request.waiter)) {
        if (request.waiter_task.value_or(key.task) != key.task) continue;
        if (!found || std::ranges::count(job_waiters_, found, &JobWaiter::own_attempt) > 0)
            found = key;
    }
    return found;
}

void Waiters::wait(const Caller& caller, const message::Wait& request) {
    JobWaiter waiter{caller, WaitProgress{*state_, request}, attempt_of(request)};
    if (request.children) {
        if (!waiter.own_attempt) return;
        waiter.children = {state_->storage().last_job(), waiter.own_attempt->job};
    } else {
        state_->reply(caller, waiter.progress.take_news());
        if (waiter.progress.is_done()) return;
    }
    enforce_request_limit(caller.client);
    if (waiter.own_attempt) state_->request_batch();
    job_waiters_.push_back(std::move(waiter));
}

Waits Waiters::waits_in_jobs() {
    Waits waits;
    for (JobWaiter& waiter : job_waiters_) {
        if (!waiter.own_attempt) continue;
        if (auto& children = waiter.children;
            children && children->last_examined < state_->storage().last_job()) {
            // The new jobs may belong to this batch, and so may yet be rolled back.
            state_->undo_log().add([&children, before = children] { children = before; });
            for (const JobId id :
                 state_->history().select({.ended = false, .submitted_by = waiter.own_attempt->job},
                                          {.from = children->last_examined + 1}))
                children->unfinished.add(id);
            children->last_examined = state_->storage().last_job();
        }
        waits[*waiter.own_attempt].add(waiter.awaited());
    }
    return waits;
}

void Waiters::fail(const Deadlock& deadlock) {
    drop_waits([&](const JobWaiter& waiter) {
        // A child that was submitted before the wait may be meant to run after its parent.
        if (waiter.own_attempt != deadlock.waiter ||
            (waiter.children && deadlock.job <= waiter.children->last_before_wait) ||
            !needed_jobs(state_->cluster(), waiter.awaited()).contains(deadlock.job))
            return false;
        state_->refuse(waiter.caller, deadlock.error);
        return true;
    });
}

void Waiters::drop_waits(const std::function<bool(const JobWaiter&)>& ends) {
    job_waiters_.remove_if([&](const JobWaiter& waiter) {
        if (!ends(waiter)) return false;
        if (waiter.own_attempt) state_->request_batch();
        return true;
    });
}

void Waiters::handle_deadlines() {
    const Duration now = state_->now().steady;
    while (inspection_deadline_.value_or(Duration::max()) <= now)
        answer_inspection(AttemptKey{inspectors_.begin()->first}, std::nullopt);
    if (news_due_.value_or(Duration::max()) > now) return;
    news_due_.reset();
    for (JobWaiter& waiter : job_waiters_) {
        if (waiter.progress.has_news()) state_->reply(waiter.caller, waiter.progress.take_news());
    }
}

void Waiters::events(const Caller& caller, message::Events request) {
    History& history = state_->history();
    std::ranges::sort(request.ids);
    request.ids.erase(std::ranges::unique(request.ids).begin(), request.ids.end());
    RangeSet jobs;
    for (const JobId id : request.ids) {
        if (state_->cluster().find(id) == nullptr) history.state_of(id);
        jobs.add(id);
    }
    for (const TaskRange& range : request.tasks) history.positions_in(range.job, {&range, 1});
    if (request.last) {
        request.after = std::max(
            request.after, history.cursor_before_last({request.ids, request.tasks}, *request.last));
    }
    EventFollower follower{caller, std::move(request), std::move(jobs)};
    if (!answer(follower)) {
        enforce_request_limit(caller.client);
        followers_.push_back(std::move(follower));
    }
}

bool Waiters::answer(EventFollower& follower) {
    message::Events& request = follower.request;
    History& history = state_->history();
    const std::vector<JobId> ids = std::exchange(request.ids, {});
    EventBatch batch = history.events({ids, request.tasks}, request.after, message::page_size);
    request.after = batch.cursor;
    if (batch.events.empty() && !batch.more && request.wait) return false;
    state_->reply(follower.caller,
                  message::EventPage{std::move(batch.events), batch.cursor, batch.more});
    return true;
}

void Waiters::inspect(const Caller& caller, const message::Inspect& request) {
    state_->history().state_of(request.id);
    const auto& attempts = state_->cluster().attempts();
    const TaskId task = request.task.value_or(sole_task);
    const auto found = attempts.lower_bound({request.id, task, 0});
    if (found == attempts.end() || found->first.job != request.id || found->first.task != task ||
        found->second.prefetched) {
        state_->reply(caller, message::Inspection{});
        return;
    }
    state_->order_for(found->first, ProgressQuery{found->first});
    if (inspectors_.empty()) inspection_deadline_ = state_->now().steady + inspection_timeout;
    inspectors_.emplace(found->first, caller);
}

void Waiters::answer_inspection(const AttemptKey& key, const std::optional<Progress>& progress) {
    const auto [first, last] = inspectors_.equal_range(key);
    for (auto entry = first; entry != last; ++entry) {
        state_->reply(entry->second, message::Inspection{progress});
    }
    inspectors_.erase(first, last);
    if (inspectors_.empty()) inspection_deadline_.reset();
}

void Waiters::notify(const BatchSummary& batch) {
    if (!batch.has_events) return;
    std::erase_if(inspectors_, [&](const auto& entry) {
        if (state_->cluster().attempts().contains(entry.first)) return false;
        state_->reply(entry.second, message::Inspection{});
        return true;
    });
    if (inspectors_.empty()) inspection_deadline_.reset();
    // An attempt that has just resumed can lend its CPUs again, which needs another scheduling
    // pass.
    const ClusterState& cluster = state_->cluster();
    const auto has_resumed = [&](const JobWaiter& waiter) {
        if (!waiter.own_attempt || cluster.waits().contains(*waiter.own_attempt)) return false;
        const auto attempt = cluster.attempts().find(*waiter.own_attempt);
        return attempt != cluster.attempts().end() && attempt->second.state() == JobState::running;
    };
    if (std::ranges::any_of(job_waiters_, has_resumed)) state_->request_batch();
    job_waiters_.remove_if([&](JobWaiter& waiter) {
        if (waiter.children) {
            for (const JobEnding& ending : batch.endings)
                waiter.children->unfinished.remove(RangeSet{ending.job});
            return false;
        }
        WaitProgress& progress = waiter.progress;
        progress.follow(batch, state_->cluster());
        if (progress.is_done()) state_->reply(waiter.caller, progress.take_news());
        if (progress.is_done() && waiter.own_attempt) state_->request_batch();
        if (progress.has_news() && !news_due_) news_due_ = cluster.now().steady + news_interval;
        return progress.is_done();
    });
    for (EventFollower& follower : std::exchange(followers_, {})) {
        try {
            follower.jobs.shared_with(batch.jobs).for_each([&](JobId id) {
                follower.request.ids.push_back(id);
            });
            const bool has_news = follower.jobs.empty() || !follower.request.ids.empty();
            if (!has_news || !answer(follower)) followers_.push_back(std::move(follower));
        } catch (const Error& error) {
            state_->refuse(follower.caller, error);
        }
    }
}

void Waiters::cancel_wait(const Caller& caller) {
    drop_waits([&](const JobWaiter& waiter) {
        return waiter.caller.client == caller.client && waiter.caller.ref == caller.ref;
    });
}

void Waiters::client_gone(ClientId client) {
    const auto is_theirs = [&](const auto& waiter) { return waiter.caller.client == client; };
    drop_waits(is_theirs);
    std::erase_if(followers_, is_theirs);
}

}  // namespace rmgr::control
