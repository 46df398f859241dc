#include "cmd/broker/clients/waiters.hpp"

#include <algorithm>
#include <utility>

#include "core/messages/worker.hpp"
#include "core/schedule/lenders.hpp"

namespace rmgr {
namespace {

constexpr Duration inspection_patience = std::chrono::seconds{1};
constexpr std::ptrdiff_t most_open_requests = 16;  // of one connection; a command needs two
constexpr Duration news_interval = std::chrono::milliseconds{100};

}  // namespace

Waiters::Waiters(Loop& loop, Books& books, Clients& clients, Workers& workers, Callback wake)
    : books_(&books),
      clients_(&clients),
      workers_(&workers),
      wake_(std::move(wake)),
      inspection_deadline_(loop,
                           [this] {
                               while (!inspectors_.empty())
                                   answer_inspection(inspectors_.begin()->first, std::nullopt);
                           }),
      news_due_(loop, [this] { push_news(); }) {}

void Waiters::make_room_for(ClientId client) {
    const auto theirs = [&](const auto& waiter) { return waiter.caller.client == client; };
    const auto drop_oldest = [&](auto& waiters) {
        if (std::ranges::count_if(waiters, theirs) < most_open_requests) return;
        const auto oldest = std::ranges::find_if(waiters, theirs);
        clients_->refuse(oldest->caller,
                         {ErrorKind::refused, "this connection has too many requests open",
                          "wait for all the jobs in one"});
        waiters.erase(oldest);
    };
    drop_oldest(job_waiters_);
    drop_oldest(followers_);
}

// If the client names no task of an array, any that does not wait yet stands in for its own.
std::optional<AttemptKey> Waiters::attempt_of(const message::Wait& request) const {
    std::optional<AttemptKey> found;
    if (!request.waiter) return found;
    for (const AttemptKey& key : books_->cluster().attempts_of(*request.waiter)) {
        if (request.waiter_task.value_or(key.task) != key.task) continue;
        if (!found || std::ranges::count(job_waiters_, found, &JobWaiter::inside) > 0) found = key;
    }
    return found;
}

void Waiters::wait(const Caller& caller, const message::Wait& request) {
    JobWaiter waiter{caller, Tally{*books_, request}, attempt_of(request)};
    if (request.children) {
        if (!waiter.inside) return;
        waiter.children = {books_->store().watermark().job, waiter.inside->job};
    } else {
        clients_->send(caller, waiter.tally.take_news());
        if (waiter.tally.is_done()) return;
    }
    if (!clients_->connected(caller.client)) return;
    make_room_for(caller.client);
    if (waiter.inside) wake_();
    job_waiters_.push_back(std::move(waiter));
}

Waits Waiters::waits_in_jobs() {
    Waits waits;
    for (JobWaiter& waiter : job_waiters_) {
        if (!waiter.inside) continue;
        if (auto& children = waiter.children) {
            books_->record();
            for (const JobId id :
                 books_->job_queries().select({.ended = false, .submitted_by = waiter.inside->job},
                                              {.from = children->last_looked_at + 1}))
                children->unfinished.add(id);
            children->last_looked_at = books_->store().watermark().job;
        }
        waits[*waiter.inside].add(waiter.awaited());
    }
    return waits;
}

void Waiters::fail(const Deadlock& deadlock) {
    drop_waits([&](const JobWaiter& waiter) {
        // A child from before the wait may be meant to run after its parent.
        if (waiter.inside != deadlock.waiter ||
            (waiter.children && deadlock.job <= waiter.children->last_before_wait) ||
            !needed_jobs(books_->cluster(), waiter.awaited()).contains(deadlock.job))
            return false;
        clients_->refuse(waiter.caller, deadlock.error);
        return true;
    });
}

void Waiters::drop_waits(const std::function<bool(const JobWaiter&)>& ends) {
    job_waiters_.remove_if([&](const JobWaiter& waiter) {
        if (!ends(waiter)) return false;
        if (waiter.inside) wake_();
        return true;
    });
}

void Waiters::push_news() {
    for (JobWaiter& waiter : job_waiters_) {
        if (waiter.tally.has_news()) clients_->send(waiter.caller, waiter.tally.take_news());
    }
}

void Waiters::events(const Caller& caller, message::Events request) {
    JobQueries& job_queries = books_->job_queries();
    std::ranges::sort(request.ids);
    request.ids.erase(std::ranges::unique(request.ids).begin(), request.ids.end());
    RangeSet jobs;
    for (const JobId id : request.ids) {
        if (books_->cluster().find(id) == nullptr) job_queries.state_of(id);
        jobs.add(id);
    }
    for (const TaskRange& range : request.tasks) job_queries.positions_in(range.job, {&range, 1});
    if (request.last) {
        request.after = std::max(request.after, job_queries.cursor_before_last(
                                                    {request.ids, request.tasks}, *request.last));
    }
    Follower follower{caller, std::move(request), std::move(jobs)};
    if (!answer(follower) && clients_->connected(caller.client)) {
        make_room_for(caller.client);
        followers_.push_back(std::move(follower));
    }
}

bool Waiters::answer(Follower& follower) {
    message::Events& request = follower.request;
    JobQueries& job_queries = books_->job_queries();
    const std::vector<JobId> ids = std::exchange(request.ids, {});
    EventBatch batch = job_queries.events({ids, request.tasks}, request.after, message::page_size);
    request.after = batch.cursor;
    if (batch.events.empty() && !batch.more && request.wait) return false;
    clients_->send(follower.caller,
                   message::EventPage{std::move(batch.events), batch.cursor, batch.more});
    return true;
}

void Waiters::inspect(const Caller& caller, const message::Inspect& request) {
    books_->job_queries().state_of(request.id);
    const auto& attempts = books_->cluster().attempts();
    const TaskId task = request.task.value_or(sole_task);
    const auto found = attempts.lower_bound({request.id, task, 0});
    if (found == attempts.end() || found->first.job != request.id || found->first.task != task ||
        found->second.prefetched) {
        clients_->send(caller, message::Inspection{});
        return;
    }
    workers_->send_about(books_->cluster(), ProgressQuery{found->first});
    if (inspectors_.empty()) inspection_deadline_.start(inspection_patience);
    inspectors_.emplace(found->first, caller);
}

void Waiters::answer_inspection(const AttemptKey& key, const std::optional<Progress>& progress) {
    const auto [first, last] = inspectors_.equal_range(key);
    for (auto entry = first; entry != last; ++entry) {
        clients_->send(entry->second, message::Inspection{progress});
    }
    inspectors_.erase(first, last);
    if (inspectors_.empty()) inspection_deadline_.stop();
}

void Waiters::notify(const Batch& batch) {
    if (!batch.has_events) return;
    std::erase_if(inspectors_, [&](const auto& entry) {
        if (books_->cluster().attempts().contains(entry.first)) return false;
        clients_->send(entry.second, message::Inspection{});
        return true;
    });
    // An attempt that has just resumed can lend again, which takes another pass.
    const ClusterState& cluster = books_->cluster();
    const auto has_resumed = [&](const JobWaiter& waiter) {
        if (!waiter.inside || cluster.waits().contains(*waiter.inside)) return false;
        const auto attempt = cluster.attempts().find(*waiter.inside);
        return attempt != cluster.attempts().end() && attempt->second.state() == JobState::running;
    };
    if (std::ranges::any_of(job_waiters_, has_resumed)) wake_();
    job_waiters_.remove_if([&](JobWaiter& waiter) {
        if (waiter.children) {
            for (const Ending& ending : batch.endings)
                waiter.children->unfinished.remove(RangeSet{ending.job});
            return false;
        }
        Tally& tally = waiter.tally;
        tally.follow(batch, books_->cluster());
        if (tally.is_done()) clients_->send(waiter.caller, tally.take_news());
        if (tally.is_done() && waiter.inside) wake_();
        if (tally.has_news() && !news_due_.running()) news_due_.start(news_interval);
        return tally.is_done();
    });
    for (Follower& follower : std::exchange(followers_, {})) {
        try {
            follower.jobs.shared_with(batch.jobs).for_each([&](JobId id) {
                follower.request.ids.push_back(id);
            });
            const bool has_news = follower.jobs.empty() || !follower.request.ids.empty();
            if (!has_news || !answer(follower)) followers_.push_back(std::move(follower));
        } catch (const Error& error) {
            clients_->refuse(follower.caller, error);
        }
    }
}

void Waiters::give_up_wait(const Caller& caller) {
    drop_waits([&](const JobWaiter& waiter) {
        return waiter.caller.client == caller.client && waiter.caller.ref == caller.ref;
    });
}

void Waiters::forget(ClientId client) {
    const auto theirs = [&](const auto& waiter) { return waiter.caller.client == client; };
    drop_waits(theirs);
    std::erase_if(followers_, theirs);
}

}  // namespace rmgr
