#include "core/control/clients/attachments.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rmgr::control {

Attachments::Attachments(State& state) : state_(&state) {
    // A client whose process cannot be watched must come back within this time.
    constexpr Duration reattach_timeout = std::chrono::seconds{5};
    for (const JobId job : state.inherited_runs()) {
        ProcessStatus status = ProcessStatus::unknown;
        try {
            if (const auto client = state.storage().job(job).submission.attachment.value().client)
                status = state.host().watch_run_client(job, *client);
        } catch (const Error& error) {
            state.log(error.line());
        }
        if (status == ProcessStatus::exited) {
            abandoned_.insert(job);
        } else {
            expected_[job] = status;
            reattach_deadline_ = state.now().steady + reattach_timeout;
        }
    }
}

void Attachments::handle_deadlines() {
    if (reattach_deadline_.value_or(Duration::max()) > state_->now().steady) return;
    reattach_deadline_.reset();
    for (const auto& [job, status] : std::map{expected_}) {
        if (status == ProcessStatus::unknown) client_exited(job);
    }
}

void Attachments::client_exited(JobId job) {
    if (expected_.erase(job) == 0) return;
    if (state_->cluster().find(job) != nullptr) abandoned_.insert(job);
    state_->request_batch();
}

void Attachments::reattach(const Caller& caller, const message::Attach& request) {
    if (state_->storage().job_with_token(request.token) != request.id) {
        throw Error{
            ErrorKind::not_found,
            fmt::format("the record of job {} is gone, so it is not known how the job ended",
                        request.id),
            "it was pruned, or the database was replaced; the job has not been run again"};
    }
    state_->reply(caller, message::Submitted{request.id});
    attach(request.id, caller);
    rewind(request.id);
}

void Attachments::attach(JobId job, const Caller& caller) {
    abandoned_.erase(job);
    if (expected_.erase(job) > 0) {
        if (expected_.empty()) reattach_deadline_.reset();
        state_->request_batch();
    }
    attached_[job] = caller;
    if (state_->cluster().find(job) == nullptr) finish(job);
}

void Attachments::client_gone(ClientId client) {
    std::erase_if(attached_, [&](const auto& entry) {
        if (entry.second.client != client) return false;
        abandoned_.insert(entry.first);
        state_->request_batch();
        return true;
    });
}

void Attachments::cancel_abandoned() {
    for (const JobId job : abandoned_) {
        if (state_->cluster().find(job) != nullptr)
            state_->engine().cancel({job}, client_went_away);
    }
}

bool Attachments::awaits_clients() const {
    return std::ranges::any_of(expected_, [&](const auto& entry) {
        const Job* job = state_->cluster().find(entry.first);
        return entry.second == ProcessStatus::unknown && job != nullptr &&
               !job->tasks.pending.empty();
    });
}

bool Attachments::has_unreported_endings() const {
    return reattach_deadline_ && std::ranges::any_of(expected_, [&](const auto& entry) {
               return state_->cluster().find(entry.first) == nullptr;
           });
}

void Attachments::rewind(JobId job) {
    const auto entry = attached_.find(job);
    if (entry == attached_.end()) return;
    for (const AttemptKey& key : state_->cluster().attempts_of(job)) {
        state_->order_for(key, StreamRewind{key});
        state_->reply(entry->second, StreamRewind{key});
    }
}

void Attachments::rewind_all() {
    for (const auto& [job, caller] : attached_) rewind(job);
}

void Attachments::finish(JobId job) {
    abandoned_.erase(job);
    const auto entry = attached_.extract(job);
    if (!entry) return;
    try {
        History& history = state_->history();
        state_->reply(entry.mapped(), message::Finished{history.record(history.summary(job))});
    } catch (const Error& error) {
        // The batch in which a client repeats its Submit may also have pruned the job.
        state_->refuse(entry.mapped(), error);
    }
}

}  // namespace rmgr::control
