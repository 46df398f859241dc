#include "cmd/broker/attachments.hpp"

#include <algorithm>
#include <utility>

#include "cmd/wire/stream.hpp"

namespace rmgr {
namespace {

// How long a new broker waits for the clients of an earlier one.
constexpr Duration reattach_patience = std::chrono::seconds{5};

// Calls `forward` with the message in `frame`, if that is one of `Messages`.
template <class... Messages>
bool with_message(const Frame& frame, const auto& forward) {
    return ((frame.is<Messages>() && (forward(frame.as<Messages>()), true)) || ...);
}

}  // namespace

Attachments::Attachments(Loop& loop, Books& books, Clients& clients, LocalWorker& worker,
                         Callback wake)
    : books_(&books),
      clients_(&clients),
      worker_(&worker),
      wake_(std::move(wake)),
      expected_(books.attached_at_start().begin(), books.attached_at_start().end()),
      patience_(loop, [this] {
          abandoned_.merge(expected_);
          wake_();
      }) {
    if (!expected_.empty()) patience_.start(reattach_patience);
}

void Attachments::attach(JobId job, Caller caller) {
    abandoned_.erase(job);
    if (expected_.erase(job) > 0 && expected_.empty()) {
        patience_.stop();
        wake_();  // scheduling may go on
    }
    attached_[job] = caller;
    if (books_->ledger().find(job) == nullptr) return finish(job);
    if (!clients_->connected(caller.client)) detach(caller.client);
}

void Attachments::detach(ClientId client) {
    const auto count = std::erase_if(attached_, [&](const auto& entry) {
        return entry.second.client == client && (abandoned_.insert(entry.first), true);
    });
    if (count > 0) wake_();
}

void Attachments::cancel_abandoned() {
    for (const JobId job : abandoned_) {
        if (books_->ledger().find(job) != nullptr) {
            books_->engine().cancel({job}, "its 'rmgr run' went away");
        }
    }
}

bool Attachments::awaits_clients() const {
    return std::ranges::any_of(expected_, [&](JobId id) {
        const Job* job = books_->ledger().find(id);
        return job != nullptr && !job->tasks.pending.empty();
    });
}

bool Attachments::relay_from_client(ClientId client, const Frame& frame) {
    return with_message<StreamData, StreamAck, Resize>(frame, [&](const auto& message) {
        const auto entry = attached_.find(message.key.job);
        if (entry == attached_.end() || entry->second.client != client) return;
        worker_->send(message, frame.payload());
    });
}

bool Attachments::relay_from_worker(const Frame& frame) {
    return with_message<StreamData, StreamAck>(frame, [&](const auto& message) {
        const auto entry = attached_.find(message.key.job);
        if (entry != attached_.end()) clients_->send(entry->second, message, frame.payload());
    });
}

void Attachments::rewind(JobId job) {
    const auto entry = attached_.find(job);
    if (entry == attached_.end()) return;
    for (const AttemptKey& key : books_->ledger().attempts_of(job)) {
        worker_->send(StreamRewind{key});
        clients_->send(entry->second, StreamRewind{key});
    }
}

void Attachments::rewind_all() {
    for (const auto& [job, caller] : attached_) rewind(job);
}

void Attachments::finish(JobId job) {
    expected_.erase(job);
    abandoned_.erase(job);
    if (auto entry = attached_.extract(job)) {
        clients_->send(entry.mapped(), message::Finished{books_->catalogue().record(job)});
    }
}

}  // namespace rmgr
