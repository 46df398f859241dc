#include "cmd/broker/clients/waiters.hpp"

#include <algorithm>
#include <utility>

#include "cmd/wire/messages/worker.hpp"

namespace rmgr {
namespace {

constexpr Duration inspection_patience = std::chrono::seconds{1};
constexpr std::ptrdiff_t most_open_requests = 16;  // of one connection; a command needs two
constexpr Duration news_interval = std::chrono::milliseconds{100};

}  // namespace

Waiters::Waiters(Loop& loop, Books& books, Clients& clients, Workers& workers)
    : books_(&books),
      clients_(&clients),
      workers_(&workers),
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

void Waiters::wait(const Caller& caller, const message::Wait& request) {
    JobWaiter waiter{caller, Tally{*books_, request}};
    clients_->send(caller, waiter.tally.take_news());
    if (!waiter.tally.is_done() && clients_->connected(caller.client)) {
        make_room_for(caller.client);
        job_waiters_.push_back(std::move(waiter));
    }
}

void Waiters::push_news() {
    for (JobWaiter& waiter : job_waiters_) {
        if (waiter.tally.has_news()) clients_->send(waiter.caller, waiter.tally.take_news());
    }
}

void Waiters::events(const Caller& caller, message::Events request) {
    Catalogue& catalogue = books_->catalogue();
    std::ranges::sort(request.ids);
    request.ids.erase(std::ranges::unique(request.ids).begin(), request.ids.end());
    RangeSet jobs;
    for (const JobId id : request.ids) {
        if (books_->ledger().find(id) == nullptr) catalogue.state_of(id);
        jobs.add(id);
    }
    for (const TaskRange& range : request.tasks) catalogue.positions_in(range.job, {&range, 1});
    if (request.last) {
        request.after = std::max(request.after, catalogue.cursor_before_last(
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
    Catalogue& catalogue = books_->catalogue();
    const std::vector<JobId> ids = std::exchange(request.ids, {});
    EventBatch batch = catalogue.events({ids, request.tasks}, request.after, message::page_size);
    request.after = batch.cursor;
    if (batch.events.empty() && !batch.more && request.wait) return false;
    clients_->send(follower.caller,
                   message::EventPage{std::move(batch.events), batch.cursor, batch.more});
    return true;
}

void Waiters::inspect(const Caller& caller, const message::Inspect& request) {
    books_->catalogue().state_of(request.id);
    const auto& attempts = books_->ledger().attempts();
    const TaskId task = request.task.value_or(sole_task);
    const auto found = attempts.lower_bound({request.id, task, 0});
    if (found == attempts.end() || found->first.job != request.id || found->first.task != task ||
        found->second.ahead) {
        clients_->send(caller, message::Inspection{});
        return;
    }
    workers_->send_about(books_->ledger(), ProgressQuery{found->first});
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
        if (books_->ledger().attempts().contains(entry.first)) return false;
        clients_->send(entry.second, message::Inspection{});
        return true;
    });
    job_waiters_.remove_if([&](JobWaiter& waiter) {
        Tally& tally = waiter.tally;
        tally.follow(batch, books_->ledger());
        if (tally.is_done()) clients_->send(waiter.caller, tally.take_news());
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
    job_waiters_.remove_if([&](const JobWaiter& waiter) {
        return waiter.caller.client == caller.client && waiter.caller.ref == caller.ref;
    });
}

void Waiters::forget(ClientId client) {
    const auto theirs = [&](const auto& waiter) { return waiter.caller.client == client; };
    std::erase_if(job_waiters_, theirs);
    std::erase_if(followers_, theirs);
}

}  // namespace rmgr
