#include "cmd/broker/chores/chores.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cmd/broker/jobs/tenancy.hpp"
#include "cmd/io/log.hpp"
#include "core/base/text.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t most_notifications_at_once = 4;  // for each user
constexpr std::int64_t most_removals_at_once = 4;
// Pruning keeps out of the way of the job that the broker was started for.
constexpr Duration settling_time = 2s;
constexpr Duration stop_patience = 5s;

// Without a log, it names no file.
std::optional<std::string> failure_of(const Result& result, const std::optional<std::string>& log) {
    if (result.state == JobState::succeeded) return std::nullopt;
    if (result.state == JobState::cancelled)
        return "the command was cancelled by 'rmgr stop --cancel'";
    if (result.reason == Reason::timeout) return "the command ran past its time limit";
    const std::string see = log ? "; any output is in " + printable(*log) : "";
    if (const auto text = exit_text(result)) return fmt::format("the command {}{}", *text, see);
    const std::string reason{name_of(result.reason.value_or(Reason::lost))};
    return "the command failed: " + (log ? result.detail.value_or(reason) : reason);
}

// One that was lost is due again, under a new id because no attempt starts twice.
void record_removal(Removals& removals, NodeId node, const ResultReport& report) {
    if (report.result.reason == Reason::lost) {
        for (const Removal& due : removals.oldest(node, most_removals_at_once)) {
            if (key_of(due) == report.key) removals.add(node, due.user, due.paths);
        }
    } else if (report.result.state != JobState::succeeded) {
        log_line("some logs or TMPDIRs could not be removed: " +
                 report.result.detail.value_or("their owner may not"));
    }
    removals.remove(report.key.number);
}

}  // namespace

Chores::Chores(Loop& loop, Books& books, const Roster& roster, Orders& orders, Workers& workers,
               const Instance& instance, const Config& config, Callback wake)
    : books_(&books),
      orders_(&orders),
      roster_(&roster),
      workers_(&workers),
      instance_(&instance),
      config_(&config),
      wake_(std::move(wake)),
      courier_delay_(loop, wake_),
      last_pruning_(books.store().last_pruning()),
      settled_in_(loop,
                  [this] {
                      pruning_wanted_ = is_time_to_prune();
                      wake_();
                  }),
      stop_deadline_(loop, [this] { cancel_all(); }) {
    if (is_time_to_prune()) settled_in_.start(settling_time);
}

void Chores::meet_worker(NodeId node, std::vector<AttemptKey>& attempts) {
    for (const AttemptKey& key : attempts) {
        if (is_system_task(key) && is_due_at(key, node)) running_.emplace(key, node);
    }
    std::erase_if(attempts, is_system_task);
    reachable_.insert(node);
    if (cancelling_) cancel_all();
}

// A worker's word that it runs one counts only for those that it would have been given.
bool Chores::is_due_at(const AttemptKey& key, NodeId node) {
    if (node == local_node) return true;
    if (key.task == courier_task) return roster_->at(node).trusted;  // no job comes from another
    if (key.task == notify_task)
        return books_->job_queries().origin_of(key.job) == node &&
               books_->store().notifications().job_of(key.number) == key.job;
    return key.task == removal_task && books_->store().removals().node_of(key.number) == node;
}

void Chores::forget_worker(NodeId node) {
    reachable_.erase(node);
    std::erase_if(running_, [&](const auto& chore) { return chore.second == node; });
    std::erase_if(recorded_, [&](const auto& chore) { return chore.first == node; });
}

void Chores::record(NodeId node, const ResultReport& report) {
    recorded_.emplace(node, report.key);
    if (!is_due_at(report.key, node)) return;
    if (report.key.task == notify_task) {
        record_notification(report.key, report.result);
    } else if (report.key.task == removal_task) {
        record_removal(books_->store().removals(), node, report);
    } else if (report.key.task == courier_task) {
        if (report.result.state == JobState::failed) courier_delay_.start(1s);
        if (report.result.reason == Reason::launch)
            log_line("cannot start a courier: " + printable(report.result.detail.value_or("")));
    } else if (report.key.task == factory_task) {
        if (const auto failure = failure_of(report.result, {}))
            log_line("a factory of pilots: " + *failure);
    } else if (const auto failure = failure_of(report.result, pruning_log(*instance_))) {
        log_line("automatic pruning: " + *failure);
    }
    running_.erase(report.key);
}

void Chores::record_notification(const AttemptKey& key, const Result& result) {
    Store& store = books_->store();
    const auto notification = store.notifications().remove(key.number);
    if (!notification || (notification->first_event && result.state == JobState::succeeded)) return;
    const Job* reopened = books_->cluster().find(key.job);
    // Anybody can read the events of a shared instance.
    const auto log = instance_->shared
                         ? std::nullopt
                         : std::optional{books_->job_queries().default_logs(key.job).front()};
    books_->add_event(
        {.time = wall_time(),
         .job = key.job,
         .kind = EventKind::notified,
         .state = (reopened != nullptr ? reopened->tasks.counts : notification->counts).state(),
         .detail = failure_of(result, log)});
    books_->promise();  // or a power cut could bring it back
}

void Chores::prepare(bool stopping, const std::set<Desk>& couriers) {
    prepared_.clear();
    if (cancelling_) return;
    books_->record();
    prepare_notifications();
    prepare_removals();
    prepare_couriers(couriers);
    if (!stopping && reachable_.contains(local_node)) prepare_pruning();
}

// They start in order, so the oldest few are those that run or are next.
void Chores::prepare_notifications() {
    Store& store = books_->store();
    for (const Notification& due : store.notifications().oldest(most_notifications_at_once)) {
        if (running_.contains(key_of(due))) continue;
        const NodeId node = books_->job_queries().origin_of(due.job);
        if (!reachable_.contains(node)) continue;
        try {
            prepared_.emplace_back(
                node, notify_launch(due, *books_, roster_->at(node), *instance_, *config_));
            books_->promise();  // nobody may hear of an ending that a power cut could undo
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::damaged) throw;
            record_notification(key_of(due), {.state = JobState::failed, .detail = error.what()});
            wake_();
        }
    }
}

void Chores::tidy_after(const AttemptKey& key, NodeId node) {
    if (!roster_->posts().contains(node)) return;
    const Post& post = roster_->at(node);
    const Submission submission = books_->store().job(key.job).submission;
    if (!post.facts.introduction.has_launcher && !submission.spec.has_scratch() &&
        !submission.spec.dialect && !submission.script_path &&
        (!submission.spec.input || node == local_node))
        return;
    books_->store().removals().add(node, submission.user,
                                   {tmp_prefix_of(key, *instance_, post.settings())});
}

void Chores::prepare_removals() {
    Removals& removals = books_->store().removals();
    for (const NodeId node : removals.nodes()) {
        if (!reachable_.contains(node)) continue;
        for (const Removal& due : removals.oldest(node, most_removals_at_once)) {
            if (!running_.contains(key_of(due)))
                prepared_.emplace_back(node, removal_launch(due, roster_->at(node), *config_));
        }
    }
}

void Chores::prepare_couriers(const std::set<Desk>& wanted) {
    for (const Desk& desk : wanted) {
        AttemptKey& key = couriers_[desk];
        if (running_.contains(key) || !reachable_.contains(desk.node) || courier_delay_.running())
            continue;
        key = {0, courier_task, ++last_number_};
        prepared_.emplace_back(desk.node,
                               courier_launch(key, desk.user, roster_->at(desk.node), *config_));
    }
}

bool Chores::can_start_factory(const AttemptKey& last) const {
    const auto is_in_the_way = [&](const auto& chore) {
        const AttemptKey& key = chore.first;
        return key == last || (key.task == factory_task &&
                               (key.number <= first_number_ || key.number > last_number_));
    };
    return !cancelling_ && reachable_.contains(local_node) &&
           std::ranges::none_of(running_, is_in_the_way);
}

AttemptKey Chores::prepare_factory(const std::string& user, const Round& round) {
    const AttemptKey key{0, factory_task, ++last_number_};
    prepared_.emplace_back(local_node,
                           factory_launch(key, user, round, roster_->at(local_node), *config_));
    return key;
}

void Chores::prepare_pruning() {
    const WallTime now = wall_time();
    if (!last_pruning_) {
        last_pruning_ = now;  // a new database has nothing to prune
        books_->store().set_last_pruning(now);
    }
    if (!pruning_wanted_ || is_pruning()) return;
    books_->store().set_last_pruning(now);
    prepared_.emplace_back(local_node,
                           pruning_launch(now, roster_->at(local_node), *instance_, *config_));
}

void Chores::carry_out(const Batch& batch) {
    for (const auto& [node, key] : std::exchange(recorded_, {}))
        workers_->send(node, ResultStored{key});
    for (auto& [node, launch] : std::exchange(prepared_, {})) {
        if (launch.key.task == pruning_task) {
            pruning_wanted_ = false;
            last_pruning_ = wall_time();
        }
        running_.emplace(launch.key, node);
        orders_->send(node, LaunchOrder{std::move(launch)});
    }
    if (!batch.endings.empty() && !pruning_wanted_ && is_time_to_prune()) {
        pruning_wanted_ = true;
        wake_();
    }
}

bool Chores::is_pruning() const {
    return std::ranges::any_of(running_,
                               [](const auto& chore) { return chore.first.task == pruning_task; });
}

bool Chores::is_time_to_prune() const {
    if (!last_pruning_ || !config_->history.has_limits()) return false;
    const Duration passed = wall_time() - *last_pruning_;
    return passed >= config_->history.prune_every || passed < Duration{};
}

void Chores::cancel_all() {
    cancelling_ = true;
    for (const auto& [key, node] : running_)
        workers_->send(node, DesiredStateOrder{key, DesiredState::cancel});
}

bool Chores::wind_down(bool more_to_come) {
    if (books_->problem()) {
        cancel_all();
        workers_->flush();
        return true;
    }
    for (const auto& [desk, key] : std::exchange(couriers_, {}))
        workers_->send(desk.node, DesiredStateOrder{key, DesiredState::cancel});
    workers_->flush();
    if (!cancelling_ && !stop_deadline_.running()) stop_deadline_.start(stop_patience);
    if (cancelling_)
        return std::ranges::none_of(running_,
                                    [](const auto& chore) { return chore.second == local_node; });
    return running_.empty() && !more_to_come && books_->store().notifications().oldest(1).empty();
}

}  // namespace rmgr
