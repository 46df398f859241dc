#include "cmd/broker/books/books.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cmd/io/log.hpp"
#include "core/base/text.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/system.hpp"
#include "store/file/rescue.hpp"

namespace rmgr {

Now current_time() {
    return {wall_time(), std::chrono::floor<Duration>(Clock::now().time_since_epoch())};
}

Books::Books(const Instance& instance, const Policies& policies)
    : path_(instance.database()),
      watermark_(instance.broker_lock()),
      reserve_(instance),
      store_(open_store()),
      folder_(instance),
      job_queries_(store_.database(), instance.logs()),
      last_job_at_start_(store_.watermark().job),
      durable_(last_job_at_start_ > 0) {
    if (reserve_.is_given_up()) store_.limit_log(DiskReserve::size / 2);
    Snapshot snapshot = store_.load(current_time(), policies);
    for (const JobId id : snapshot.unreadable) {
        log_line("the record of job " + std::to_string(id) + " is damaged, so it is cancelled");
        store_.abandon(id, wall_time());
    }
    engine_ = Engine{std::move(snapshot.cluster)};
    attached_at_start_ = std::move(snapshot.attached);
}

Store Books::open_store() {
    try {
        return Store{path_, watermark_.reached()};
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::storage || !reserve_.give_up()) throw;
        return Store{path_, watermark_.reached()};
    }
}

void Books::take_over_backup() {
    if (!is_replacement(store_.database())) return;
    std::vector<JobId> unfinished;
    for (const auto& [id, job] : cluster().jobs()) {
        if (id <= last_job_at_start_) unfinished.push_back(id);
    }
    std::ranges::sort(unfinished);
    std::int64_t held = 0;
    for (const JobId id : unfinished) {
        if (engine_.hold({.job = id, .states = {JobState::pending}}) == ChangeResult::changed)
            ++held;
    }
    store_.take_over();
    promise();
    if (held == 0) return;
    notice_ = fmt::format(
        "the database is a backup, so its pending jobs ({}) are now held: they may have run since; "
        "'rmgr release' lets them start",
        held);
    log_line(*notice_);
}

void Books::record() {
    const std::vector<Transition> transitions = engine_.take_transitions();
    store_.record(transitions, cluster(), wall_time());
    for (const Transition& transition : transitions) {
        const Event& event = transition.event;
        batch_.has_events = true;
        batch_.jobs.add(event.job);
        durable_ = durable_ || transition.durable;
        for (const NodeId node : transition.lost_on)
            batch_.lost.emplace_back(event.attempt.value(), node);
        const bool reopened = event.kind == EventKind::retried;
        if (transition.in_array && (reopened || event.outcome())) {
            batch_.task_endings.push_back(
                {event.job, event.tasks, event.outcome().value_or(event.state), reopened});
        }
        if (const JobState state = transition.counts.state(); has_ended(state)) {
            batch_.endings.push_back({event.job, state});
        }
    }
}

void Books::add_event(const EventRecord& event) {
    record();
    store_.add_event(event);
    if (event.job) batch_.jobs.add(*event.job);
    batch_.has_events = true;
}

void Books::add_intervention(JobId id, const std::string& admin, const std::string& what) {
    record();
    add_event({.time = wall_time(),
               .job = id,
               .kind = EventKind::intervened,
               .state = job_queries_.state_of(id),
               .detail = what,
               .by = admin});
}

Batch Books::commit() {
    record();
    const bool durable = std::exchange(durable_, false);
    store_.commit(durable);
    watermark_.advance(store_.watermark(), durable);
    batch_.orders = engine_.take_orders();
    online_at_commit_.clear();
    for (const auto& [id, node] : cluster().pool().nodes()) {
        if (node.online) online_at_commit_.push_back(id);
    }
    return std::exchange(batch_, {});
}

void Books::require_writable() const {
    if (problem_) throw Error{*problem_};
}

std::optional<Error> Books::shortage() const {
    if (folder_.problem()) return folder_.problem();
    if (problem_ || !reserve_.is_given_up()) return problem_;
    // Not of kind `storage`, which would fail the whole batch.
    return Error{ErrorKind::refused,
                 fmt::format("no room for new jobs in {}: the disk is full", printable(path_)),
                 "free some space there, as with 'rmgr prune'; nothing that was accepted is lost"};
}

void Books::require_room() const {
    if (const auto error = shortage()) throw Error{*error};
}

void Books::undo_batch(const Error& cause) {
    log_line(cause.line());
    problem_ = cause;
    batch_ = {};
    durable_ = true;  // the batch may have carried the first sync after a crash
    store_.roll_back();
    // The log may itself be what fills a small disk.
    if (cause.kind() == ErrorKind::storage && reserve_.give_up()) {
        store_.limit_log(DiskReserve::size / 2);
    }
    Snapshot snapshot = store_.load(current_time(), cluster().policies());
    // What the workers have told us is not on the disk.
    snapshot.cluster.set_pool_counts(cluster().pool().counted());
    for (const auto& [id, node] : cluster().pool().nodes()) {
        snapshot.cluster.describe_node(id, node.spec);
        snapshot.cluster.set_readings(id, node.readings);
        snapshot.cluster.set_absence(id, node.absence);
        snapshot.cluster.set_online(id,
                                    node.online && std::ranges::count(online_at_commit_, id) > 0);
    }
    Engine earlier = std::exchange(engine_, Engine{std::move(snapshot.cluster)});
    engine_.inherit_reports(std::move(earlier));
}

void Books::save_if_deleted() {
    if (!folder_.is_deleted() || path_exists(path_)) return;
    make_directories(parent_of(path_), 0700);
    rescue_database(store_.database(), path_);
}

void Books::recover() {
    folder_.check();
    if (folder_.problem() && !problem_) return;
    if (!problem_) {
        const bool was_short = reserve_.is_given_up();
        reserve_.tend();
        if (was_short && !reserve_.is_given_up()) store_.limit_log();
        return;
    }
    if (problem_->kind() != ErrorKind::storage) return;
    try {
        store_.probe();
        problem_.reset();
        log_line("the database can be written again");
    } catch (const Error& error) {
        problem_ = error;
    }
}

}  // namespace rmgr
