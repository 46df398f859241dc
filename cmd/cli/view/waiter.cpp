#include "cmd/cli/view/waiter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/input/selection.hpp"
#include "cmd/cli/view/job_text.hpp"
#include "cmd/cli/view/output.hpp"

namespace rmgr::cli {

// Even the shortest timeout leaves time for the answers that come at once.
Deadline Waiter::prompt_deadline() const {
    if (!deadline_) return std::nullopt;
    return std::max(*deadline_, Clock::now() + std::chrono::seconds{5});
}

std::vector<JobId> Waiter::select(const Selector& selector) {
    return client_->call(message::Select{selector}, prompt_deadline()).ids;
}

void Waiter::wait_for(const std::vector<JobId>& ids) {
    if (ids.empty()) return;
    mention_held(ids);
    try {
        while (!follow_news(client_->send(message::Wait{ids}))) {
            client_->reconnect(prompt_deadline());
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::timeout) throw;
        throw Error{ErrorKind::timeout,
                    ids.size() == 1 ? fmt::format("timed out waiting for job {}", ids[0])
                                    : "timed out before every job had ended",
                    "nothing was cancelled"};
    }
}

// False if the connection was lost first.
bool Waiter::follow_news(Ref ref) {
    for (Deadline deadline = prompt_deadline();; deadline = deadline_) {
        const auto frame = client_->await(ref, deadline);
        if (!frame) return false;
        const auto news = frame->as<message::WaitNews>();
        name_failures(news);
        if (news.remaining == 0) return true;
    }
}

void Waiter::name_failures(const message::WaitNews& news) {
    for (const JobId id : news.unsuccessful) {
        if (!unsuccessful_.insert(id).second) continue;
        try {
            if (!side_client_) side_client_.emplace(client_->instance(), Client::Start::never);
            note(outcome_line(fetch_job(news.remaining == 0 ? *client_ : *side_client_, id)));
        } catch (const Error&) {
            // The broker has just gone, or the job was pruned. The verdict stands all the same.
            side_client_.reset();
            note(fmt::format("job {} did not succeed", id));
        }
    }
}

void Waiter::mention_held(const std::vector<JobId>& ids) {
    const std::vector<JobId> held = select({.ids = ids, .states = {JobState::held}});
    if (held.size() == 1) {
        note(fmt::format("job {0} is held; waiting until 'rmgr release {0}' lets it run", held[0]));
    } else if (!held.empty()) {
        note(fmt::format("{} jobs are held; waiting until 'rmgr release' lets them run",
                         held.size()));
    }
}

}  // namespace rmgr::cli
