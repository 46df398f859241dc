#include "cmd/broker/clients/attachments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cmd/io/log.hpp"
#include "core/messages/stream.hpp"
#include "exec/process/identity.hpp"

namespace rmgr {
namespace {

// How long a new broker waits for an earlier one's client, where it has to wait at all.
constexpr Duration reattach_patience = std::chrono::seconds{5};

// Calls `forward` with the message in `frame`, if that is one of `Messages`.
template <class... Messages>
bool with_message(const Frame& frame, const auto& forward) {
    return ((frame.is<Messages>() && (forward(frame.as<Messages>()), true)) || ...);
}

}  // namespace

Attachments::Attachments(Loop& loop, Books& books, Clients& clients, Workers& workers,
                         Callback wake)
    : books_(&books),
      clients_(&clients),
      workers_(&workers),
      wake_(std::move(wake)),
      patience_(loop, [this] { give_up_on_unseen(); }) {
    for (const JobId job : books.attached_at_start()) expect(loop, job);
    if (!expected_.empty()) patience_.start(reattach_patience);
}

void Attachments::expect(Loop& loop, JobId job) {
    ProcessWatch watch;
    try {
        const auto client = books_->store().job(job).submission.attachment.value().client;
        if (client) watch = watch_process(*client);
    } catch (const Error& error) {
        log_line(error.line());
    }
    if (watch.gone) {
        abandoned_.insert(job);
        return;
    }
    Expected& expected = expected_[job];
    expected.process = std::move(watch.pidfd);
    if (!expected.process) return;
    expected.watcher.emplace(loop, expected.process.get(), [this, job] {
        if (books_->cluster().find(job) != nullptr) abandoned_.insert(job);
        wake_();
        expected_.erase(job);
    });
}

void Attachments::give_up_on_unseen() {
    std::erase_if(expected_, [&](const auto& entry) {
        return !entry.second.process && (abandoned_.insert(entry.first), true);
    });
    wake_();
}

void Attachments::reattach(const Caller& caller, const message::Attach& request) {
    if (books_->store().job_with_token(request.token) != request.id) {
        throw Error{ErrorKind::not_found,
                    fmt::format("job {} is not on record any more, so how it ended is not known",
                                request.id),
                    "it was pruned, or the state was replaced; it has not been run again"};
    }
    clients_->send(caller, message::Submitted{request.id});
    attach(request.id, caller);
    rewind(request.id);
}

void Attachments::attach(JobId job, const Caller& caller) {
    abandoned_.erase(job);
    if (expected_.erase(job) > 0) {
        if (expected_.empty()) patience_.stop();
        wake_();
    }
    attached_[job] = caller;
    if (books_->cluster().find(job) == nullptr) {
        finish(job);
        return;
    }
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
        if (books_->cluster().find(job) != nullptr)
            books_->engine().cancel({job}, client_went_away);
    }
}

bool Attachments::awaits_clients() const {
    return std::ranges::any_of(expected_, [&](const auto& entry) {
        const Job* job = books_->cluster().find(entry.first);
        return !entry.second.process && job != nullptr && !job->tasks.pending.empty();
    });
}

bool Attachments::owes_endings() const {
    return patience_.running() && std::ranges::any_of(expected_, [&](const auto& entry) {
               return books_->cluster().find(entry.first) == nullptr;
           });
}

void Attachments::relay_from_client(ClientId client, const message::Request& request) {
    const auto relay = [&](const auto& message, std::string_view payload = {}) {
        const auto entry = attached_.find(message.key.job);
        if (entry == attached_.end() || entry->second.client != client) return;
        workers_->send_about(books_->cluster(), message, payload);
    };
    if (const auto* data = std::get_if<StreamData>(&request)) relay(*data, data->payload);
    if (const auto* ack = std::get_if<StreamAck>(&request)) relay(*ack);
    if (const auto* resize = std::get_if<Resize>(&request)) relay(*resize);
}

bool Attachments::relay_from_worker(NodeId node, const Frame& frame) {
    return with_message<StreamData, StreamAck, HaltNews>(frame, [&](auto message) {
        if constexpr (requires { message.payload; }) message.payload = frame.payload();
        const auto entry = attached_.find(message.key.job);
        if (entry != attached_.end() && runs_command_of(books_->cluster(), node, message.key))
            clients_->send(entry->second, std::move(message));
    });
}

void Attachments::rewind(JobId job) {
    const auto entry = attached_.find(job);
    if (entry == attached_.end()) return;
    for (const AttemptKey& key : books_->cluster().attempts_of(job)) {
        workers_->send_about(books_->cluster(), StreamRewind{key});
        clients_->send(entry->second, StreamRewind{key});
    }
}

void Attachments::rewind_all() {
    for (const auto& [job, caller] : attached_) rewind(job);
}

void Attachments::finish(JobId job) {
    abandoned_.erase(job);
    if (auto entry = attached_.extract(job)) {
        clients_->send(
            entry.mapped(),
            message::Finished{books_->job_queries().record(books_->job_queries().summary(job))});
    }
}

}  // namespace rmgr
