#include "cmd/broker/waiters.hpp"

#include <utility>

#include "cmd/wire/worker_messages.hpp"

namespace rmgr {
namespace {

constexpr Duration inspection_patience = std::chrono::seconds{1};

}  // namespace

Waiters::Waiters(Loop& loop, Books& books, Clients& clients, LocalWorker& worker)
    : books_(&books), clients_(&clients), worker_(&worker), inspection_deadline_(loop, [this] {
          while (!inspectors_.empty()) answer_inspection(inspectors_.begin()->first, std::nullopt);
      }) {}

void Waiters::wait(Caller caller, const message::Wait& request) {
    JobWaiter waiter{caller};
    message::WaitNews news;
    for (const JobId id : request.ids) {
        if (books_->ledger().find(id) != nullptr) {
            waiter.remaining.insert(id);
        } else if (books_->catalogue().state_of(id) != JobState::succeeded) {
            news.unsuccessful.push_back(id);
        }
    }
    news.remaining = std::ssize(waiter.remaining);
    clients_->send(caller, news);
    if (news.remaining > 0 && clients_->connected(caller.client)) {
        job_waiters_.push_back(std::move(waiter));
    }
}

bool Waiters::tell(JobWaiter& waiter, const std::vector<Ending>& endings) {
    message::WaitNews news;
    for (const Ending& ending : endings) {
        if (waiter.remaining.erase(ending.job) > 0 && ending.state != JobState::succeeded) {
            news.unsuccessful.push_back(ending.job);
        }
    }
    news.remaining = std::ssize(waiter.remaining);
    if (news.remaining == 0 || !news.unsuccessful.empty()) clients_->send(waiter.caller, news);
    return news.remaining == 0;
}

void Waiters::events(Caller caller, message::Events request) {
    Catalogue& catalogue = books_->catalogue();
    for (const JobId id : request.ids) catalogue.state_of(id);
    if (const auto last = std::exchange(request.last, std::nullopt)) {
        request.after = std::max(request.after, catalogue.cursor_before_last(request.ids, *last));
    }
    message::EventPage page{catalogue.events(request.ids, request.after, message::page_size)};
    if (page.events.empty() && request.wait) {
        if (clients_->connected(caller.client)) followers_.push_back({caller, std::move(request)});
        return;
    }
    page.cursor = page.events.empty() ? request.after : page.events.back().sequence;
    page.more = std::ssize(page.events) == message::page_size;
    clients_->send(caller, page);
}

void Waiters::inspect(Caller caller, const message::Inspect& request) {
    books_->catalogue().state_of(request.id);
    const std::vector<AttemptKey> keys = books_->ledger().attempts_of(request.id);
    if (keys.empty()) return clients_->send(caller, message::Inspection{});
    worker_->send(ProgressQuery{keys.back()});
    if (inspectors_.empty()) inspection_deadline_.start(inspection_patience);
    inspectors_.emplace(request.id, caller);
}

void Waiters::answer_inspection(JobId job, const std::optional<Progress>& progress) {
    const auto [first, last] = inspectors_.equal_range(job);
    for (auto entry = first; entry != last; ++entry) {
        clients_->send(entry->second, message::Inspection{progress});
    }
    inspectors_.erase(first, last);
    if (inspectors_.empty()) inspection_deadline_.stop();
}

void Waiters::notify(const Batch& batch) {
    for (const Ending& ending : batch.endings) answer_inspection(ending.job, std::nullopt);
    for (auto waiter = job_waiters_.begin(); waiter != job_waiters_.end();) {
        waiter = tell(*waiter, batch.endings) ? job_waiters_.erase(waiter) : std::next(waiter);
    }
    if (!batch.has_events) return;
    for (Follower& follower : std::exchange(followers_, {})) {
        try {
            events(follower.caller, std::move(follower.request));
        } catch (const Error& error) {
            clients_->refuse(follower.caller, error);
        }
    }
}

void Waiters::forget(ClientId client) {
    const auto theirs = [&](const auto& waiter) { return waiter.caller.client == client; };
    std::erase_if(job_waiters_, theirs);
    std::erase_if(followers_, theirs);
}

}  // namespace rmgr
