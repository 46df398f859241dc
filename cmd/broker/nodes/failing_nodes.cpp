#include "cmd/broker/nodes/failing_nodes.hpp"

#include <fmt/core.h>

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// A suspect gets no jobs for this long at most. A job that has run for so long is doing well.
constexpr Duration trial = 10s;
constexpr Duration slack = 1s;  // between the starts of one pass on different nodes
constexpr std::size_t most_kinds = 10'000;

std::string symptom_of(const Result& result) {
    if (const auto text = exit_text(result)) return *text;
    return result.reason == Reason::launch ? "could not be started"
                                           : "could not get or return its files";
}

}  // namespace

FailingNodes::FailingNodes(Loop& loop, Books& books, Roster& roster, const Config& config,
                           Handlers handlers)
    : books_(&books),
      roster_(&roster),
      config_(&config),
      handlers_(std::move(handlers)),
      next_look_(loop, handlers_.wake) {}

FailingNodes::Kin FailingNodes::kin_of(const AttemptKey& key) const {
    const Job& job = books_->cluster().jobs().at(key.job);
    return {job.subqueue().owner.user, job.similarity().name};
}

void FailingNodes::note(NodeId node, const AttemptKey& key, const Result& result) {
    const ClusterState& cluster = books_->cluster();
    const bool succeeded = result.state == JobState::succeeded;
    const bool never_ran = result.reason == Reason::launch || result.reason == Reason::transfer;
    if (config_->pool.drain_after == 0 || roster_->posts().size() < 2 ||
        cluster.attempts().at(key).allocation.size() > 1 ||
        !(succeeded || never_ran || result.reason == Reason::exit ||
          result.reason == Reason::signal)) {
        return;
    }
    const Duration now = cluster.now().steady;
    const Fate fate{succeeded, now - cluster.time_run(key), now};
    if (fates_.size() == most_kinds) fates_.clear();
    fates_[kin_of(key)][node] = fate;
    if (succeeded) {
        if (const auto streak = streaks_.find(node); streak != streaks_.end())
            streak->second.failures = 0;
        return;
    }
    Streak& streak = streaks_[node];
    if (streak.failures++ == 0) streak.began = fate.began;
    streak.similarity = kin_of(key);
    streak.never_ran = never_ran;
    // Anybody can read a drain's reason, and a launch's own words may name the user's files.
    streak.last = fmt::format("job {}, {}", key.job, symptom_of(result));
}

FailingNodes::Finding FailingNodes::compare(NodeId node, const Streak& streak) const {
    const ClusterState& cluster = books_->cluster();
    // It may be the later tasks that are bad, unless they never even ran.
    const auto is_comparable = [&](Duration began) {
        return streak.never_ran || began >= streak.began - slack;
    };
    Finding finding = Finding::untested;
    if (const auto known = fates_.find(streak.similarity); known != fates_.end()) {
        for (const auto& [other, fate] : known->second) {
            if (other == node || fate.ended < streak.began) continue;
            if (fate.succeeded &&
                (streak.never_ran || fate.began >= streak.suspected.value_or(Duration::max())))
                return Finding::guilty;
            finding = fate.succeeded || finding == Finding::undecided ? Finding::undecided
                                                                      : Finding::innocent;
        }
    }
    for (const auto& [key, attempt] : cluster.attempts()) {
        if (finding == Finding::innocent) break;
        if (attempt.prefetched || attempt.allocation.front().node == node ||
            kin_of(key) != streak.similarity)
            continue;
        const Duration run = cluster.time_run(key);
        if (run >= trial && is_comparable(cluster.now().steady - run)) return Finding::guilty;
        finding = Finding::undecided;
    }
    return finding;
}

void FailingNodes::judge() {
    const Duration now = books_->cluster().now().steady;
    for (auto entry = streaks_.begin(); entry != streaks_.end();) {
        auto& [node, streak] = *entry;
        if (!roster_->posts().contains(node)) {
            entry = streaks_.erase(entry);
            continue;
        }
        // What fails on a drained node must not count against it once it has been mended.
        if (books_->cluster().pool().nodes().at(node).drain.whole) streak.failures = 0;
        const bool is_long =
            config_->pool.drain_after > 0 && streak.failures >= config_->pool.drain_after;
        Finding finding = is_long ? compare(node, streak) : Finding::untested;
        if (finding == Finding::undecided && now - streak.suspected.value_or(now) > trial + slack)
            finding = Finding::innocent;
        if (finding == Finding::guilty)
            handlers_.drain(node, fmt::format("{} jobs failed in a row here while others like them "
                                              "ran well elsewhere; the last, {}",
                                              streak.failures, streak.last));
        if (finding == Finding::guilty || finding == Finding::innocent) streak.failures = 0;
        const bool suspect = finding == Finding::undecided;
        streak.suspected = suspect ? std::optional{streak.suspected.value_or(now)} : std::nullopt;
        if (std::exchange(roster_->at(node).suspect, suspect) != suspect)
            roster_->describe_absence(node);
        if (suspect && !next_look_.running()) next_look_.start(slack);
        entry = streak.failures == 0 ? streaks_.erase(entry) : std::next(entry);
    }
}

}  // namespace rmgr
