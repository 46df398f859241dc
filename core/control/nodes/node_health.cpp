#include "core/control/nodes/node_health.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/control/nodes/drains.hpp"

namespace rmgr::control {
namespace {

using namespace std::chrono_literals;

// A suspect node gets no jobs for this long at most. A job that has run for so long is doing well.
constexpr Duration probation = 10s;
// The starts of one scheduling pass on different nodes can be this far apart.
constexpr Duration slack = 1s;
constexpr std::size_t max_outcomes = 100'000;

std::string symptom_of(const Result& result) {
    if (const auto text = exit_text(result)) return *text;
    return result.reason == Reason::launch ? "could not be started"
                                           : "could not transfer its files";
}

}  // namespace

NodeHealth::JobKind NodeHealth::kind_of(const AttemptKey& key) const {
    const Job& job = state_->cluster().jobs().at(key.job);
    return {job.subqueue().owner.user, job.similarity().name};
}

void NodeHealth::note(NodeId node, const AttemptKey& key, const Result& result) {
    const ClusterState& cluster = state_->cluster();
    const bool succeeded = result.state == JobState::succeeded;
    const bool never_ran = result.reason == Reason::launch || result.reason == Reason::transfer;
    if (state_->config().pool.drain_after == 0 || !nodes_->is_pool() ||
        cluster.attempts().at(key).allocation.size() > 1 ||
        !(succeeded || never_ran || result.reason == Reason::exit ||
          result.reason == Reason::signal)) {
        return;
    }
    const Duration now = cluster.now().steady;
    const Outcome outcome{succeeded, now - cluster.time_run(key), now};
    if (last_outcomes_->size() >= max_outcomes)
        last_outcomes_.erase_if([](const auto& /*key*/, const auto& /*outcome*/) { return true; });
    last_outcomes_.edit({kind_of(key), node}) = outcome;
    if (succeeded) {
        if (streaks_->contains(node)) streaks_.edit(node).failures = 0;
        return;
    }
    Streak& streak = streaks_.edit(node);
    if (streak.failures++ == 0) streak.began = outcome.began;
    streak.kind = kind_of(key);
    streak.never_ran = never_ran;
    // Anybody can read a drain's reason, and the error of a failed launch may name the user's
    // files.
    streak.description = fmt::format("job {}, {}", key.job, symptom_of(result));
}

NodeHealth::Finding NodeHealth::compare(NodeId node, const Streak& streak) const {
    const ClusterState& cluster = state_->cluster();
    // An array's later tasks may be the bad ones, so an earlier start proves nothing, unless the
    // failed tasks never ran.
    const auto is_comparable = [&](Duration began) {
        return streak.never_ran || began >= streak.began - slack;
    };
    Finding finding = Finding::untested;
    for (auto entry = last_outcomes_->lower_bound({streak.kind, 0});
         entry != last_outcomes_->end() && entry->first.first == streak.kind; ++entry) {
        const Outcome& outcome = entry->second;
        if (entry->first.second == node || outcome.ended < streak.began) continue;
        if (outcome.succeeded &&
            (streak.never_ran || outcome.began >= streak.suspect_since.value_or(Duration::max())))
            return Finding::faulty;
        finding = outcome.succeeded || finding == Finding::undecided ? Finding::undecided
                                                                     : Finding::healthy;
    }
    for (const auto& [key, attempt] : cluster.attempts()) {
        if (finding == Finding::healthy) break;
        if (attempt.prefetched || attempt.allocation.front().node == node ||
            kind_of(key) != streak.kind)
            continue;
        const Duration run = cluster.time_run(key);
        if (run >= probation && is_comparable(cluster.now().steady - run)) return Finding::faulty;
        finding = Finding::undecided;
    }
    return finding;
}

void NodeHealth::evaluate(NodeId node, Streak& streak) {
    const Duration now = state_->now().steady;
    const std::int64_t drain_after = state_->config().pool.drain_after;
    // Failures on a drained node must not count against it after it has been repaired.
    if (state_->cluster().pool().nodes().at(node).drain.whole) streak.failures = 0;
    Finding finding = drain_after > 0 && streak.failures >= drain_after ? compare(node, streak)
                                                                        : Finding::untested;
    if (finding == Finding::undecided &&
        now - streak.suspect_since.value_or(now) > probation + slack)
        finding = Finding::healthy;
    if (finding == Finding::faulty) {
        drain(node, fmt::format("{} jobs failed in a row here while others like them ran well "
                                "elsewhere; the last, {}",
                                streak.failures, streak.description));
    }
    if (finding == Finding::faulty || finding == Finding::healthy) streak.failures = 0;

    const bool suspect = finding == Finding::undecided;
    streak.suspect_since =
        suspect ? std::optional{streak.suspect_since.value_or(now)} : std::nullopt;
    if (nodes_->at(node).suspect == suspect) return;
    nodes_->edit(node).suspect = suspect;
    nodes_->describe_absence(node);
}

void NodeHealth::evaluate() {
    last_evaluated_ = state_->now().steady;
    for (const auto& [node, streak] : *streaks_) {
        if (nodes_->contains(node)) evaluate(node, streaks_.edit(node));
    }
    streaks_.erase_if([&](NodeId node, const Streak& streak) {
        return streak.failures == 0 || !nodes_->contains(node);
    });
}

void NodeHealth::drain(NodeId node, const std::string& reason) {
    state_->log(printable(reason));
    const message::DrainChange change{.node = nodes_->at(node).machine.name, .reason = reason};
    state_->add_event({.kind = EventKind::drained, .detail = change_drain(*state_, change)});
}

std::optional<Duration> NodeHealth::next_deadline() const {
    for (const auto& [node, streak] : *streaks_) {
        if (streak.suspect_since) return last_evaluated_ + slack;
    }
    return std::nullopt;
}

}  // namespace rmgr::control
