#include "cmd/broker/chores.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cmd/broker/log.hpp"
#include "cmd/broker/tenancy.hpp"
#include "core/text.hpp"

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
    if (result.reason == Reason::exit) {
        return fmt::format("the command exited with {}{}", result.exit_code.value_or(0), see);
    }
    if (result.reason == Reason::signal) {
        return fmt::format("the command was killed by signal {}{}", result.signal.value_or(0), see);
    }
    if (!log)
        return "the command failed: " + std::string{name_of(result.reason.value_or(Reason::lost))};
    return "the command failed: " +
           result.detail.value_or(std::string{name_of(result.reason.value_or(Reason::lost))});
}

}  // namespace

Chores::Chores(Loop& loop, Books& books, Orders& orders, LocalWorker& worker,
               const Instance& instance, const Config& config, Callback wake)
    : books_(&books),
      orders_(&orders),
      worker_(&worker),
      instance_(&instance),
      config_(&config),
      wake_(std::move(wake)),
      last_pruning_(books.store().last_pruning()),
      settled_in_(loop,
                  [this] {
                      pruning_wanted_ = is_time_to_prune();
                      wake_();
                  }),
      stop_deadline_(loop, [this] { cancel_all(); }) {
    if (is_time_to_prune()) settled_in_.start(settling_time);
}

void Chores::meet_worker(WorkerHello& hello) {
    std::ranges::copy_if(hello.attempts, std::inserter(running_, running_.end()), is_chore);
    std::erase_if(hello.attempts, is_chore);
    has_worker_ = true;
    if (cancelling_) cancel_all();
}

void Chores::forget_worker() {
    has_worker_ = false;
    running_.clear();
    recorded_.clear();
}

void Chores::record(const ResultReport& report) {
    if (report.key.task == notify_task) {
        record_notification(report.key, report.result);
    } else if (report.key.task == removal_task) {
        if (report.result.state != JobState::succeeded)
            log_line("some logs or TMPDIRs could not be removed: " +
                     report.result.detail.value_or("their owner may not"));
        books_->store().begin();
        books_->store().removals().remove(report.key.number);
    } else if (const auto failure = failure_of(report.result, pruning_log(*instance_))) {
        log_line("automatic pruning: " + *failure);
    }
    running_.erase(report.key);
    if (std::ranges::count(recorded_, report.key) == 0) recorded_.push_back(report.key);
}

void Chores::record_notification(const AttemptKey& key, const Result& result) {
    Store& store = books_->store();
    store.begin();
    const auto notification = store.notifications().remove(key.number);
    if (!notification) return;
    const Job* reopened = books_->ledger().find(key.job);
    // Anybody can read the events of a shared instance.
    const auto log = instance_->shared
                         ? std::nullopt
                         : std::optional{books_->catalogue().default_logs(key.job).front()};
    books_->add_event(
        {.time = wall_time(),
         .job = key.job,
         .kind = EventKind::notified,
         .state = (reopened != nullptr ? reopened->tasks.counts : notification->counts).state(),
         .detail = failure_of(result, log)});
    books_->promise();  // or a power cut could bring it back
}

void Chores::prepare(bool stopping) {
    prepared_.clear();
    if (!has_worker_ || cancelling_) return;
    books_->record();
    prepare_notifications();
    if (instance_->shared) prepare_removals();
    if (!stopping) prepare_pruning();
}

// They start in order, so the oldest few are those that run or are next.
void Chores::prepare_notifications() {
    Store& store = books_->store();
    for (const Notification& due : store.notifications().oldest(most_notifications_at_once)) {
        if (running_.contains(key_of(due))) continue;
        try {
            prepared_.push_back(notify_launch(due, *books_, *instance_, *config_));
            books_->promise();  // nobody may hear of an ending that a power cut could undo
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::damaged) throw;
            record_notification(key_of(due), {.state = JobState::failed, .detail = error.what()});
            wake_();
        }
    }
}

void Chores::tidy_after(const AttemptKey& key) {
    if (!instance_->shared) return;
    books_->store().begin();
    books_->store().removals().add(books_->catalogue().owner_of(key.job),
                                   {tmp_prefix_of(key, *instance_, *config_)});
}

void Chores::prepare_removals() {
    for (const Removal& due : books_->store().removals().oldest(most_removals_at_once)) {
        if (!running_.contains(key_of(due)))
            prepared_.push_back(removal_launch(due, *books_, *instance_, *config_));
    }
}

void Chores::prepare_pruning() {
    const WallTime now = wall_time();
    if (!last_pruning_) {
        last_pruning_ = now;  // a new database has nothing to prune
        books_->store().set_last_pruning(now);
    }
    if (!pruning_wanted_ || is_pruning()) return;
    books_->store().set_last_pruning(now);
    prepared_.push_back(pruning_launch(now, *instance_, *config_));
}

void Chores::carry_out(const Batch& batch) {
    for (const AttemptKey& key : std::exchange(recorded_, {})) worker_->send(ResultStored{key});
    for (Launch& launch : std::exchange(prepared_, {})) {
        if (launch.key.task == pruning_task) {
            pruning_wanted_ = false;
            last_pruning_ = wall_time();
        }
        running_.insert(launch.key);
        orders_->send(LaunchOrder{std::move(launch)});
    }
    if (!batch.endings.empty() && !pruning_wanted_ && is_time_to_prune()) {
        pruning_wanted_ = true;
        wake_();
    }
}

bool Chores::is_pruning() const {
    return std::ranges::count(running_, pruning_task, &AttemptKey::task) > 0;
}

bool Chores::is_time_to_prune() const {
    if (!last_pruning_ || !config_->history.has_limits()) return false;
    const Duration passed = wall_time() - *last_pruning_;
    return passed >= config_->history.prune_every || passed < Duration{};
}

void Chores::cancel_all() {
    cancelling_ = true;
    for (const AttemptKey& key : running_) worker_->send(WishOrder{key, Wish::cancel});
}

bool Chores::wind_down() {
    if (books_->problem()) {
        cancel_all();
        worker_->flush();
        return true;
    }
    if (!cancelling_ && !stop_deadline_.running()) stop_deadline_.start(stop_patience);
    return running_.empty() && (cancelling_ || books_->store().notifications().oldest(1).empty());
}

}  // namespace rmgr
