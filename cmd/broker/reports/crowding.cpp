#include "cmd/broker/reports/crowding.hpp"

#include <set>

namespace rmgr {
namespace {

// The job, and those that wait for it through `run`. One task stands for an array.
std::set<AttemptKey> waiting_attempts(Books& books, JobId innermost) {
    std::set<AttemptKey> keys;
    for (std::optional<JobId> id = innermost; id;) {
        const std::vector<AttemptKey> own = books.ledger().attempts_of(*id);
        if (own.empty() || !keys.insert(own.front()).second) break;
        const Submission submission = books.store().job(*id).submission;
        id = submission.attachment ? submission.submitted_by : std::nullopt;
    }
    return keys;
}

Pool pool_with_only(const Ledger& ledger, const std::set<AttemptKey>& kept) {
    Pool pool = ledger.pool();
    for (const auto& [key, attempt] : ledger.attempts()) {
        if (!attempt.ahead && !kept.contains(key))
            pool.release(attempt.allocation, !attempt.paused);
    }
    return pool;
}

}  // namespace

message::JobIds crowded_out(Books& books, const message::CrowdedOut& request) {
    const Ledger& ledger = books.ledger();
    const Pool idle = pool_with_only(ledger, {});
    const Pool at_best = pool_with_only(ledger, waiting_attempts(books, request.inside));
    message::JobIds reply;
    for (const auto& [id, job] : ledger.jobs()) {
        if (request.ids.contains(id) && !job.tasks.pending.empty() &&
            !at_best.place(job.request()) && idle.place(job.request())) {
            reply.ids.add(id);
        }
    }
    return reply;
}

}  // namespace rmgr
