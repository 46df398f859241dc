#include "core/control/system_tasks/system_tasks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/base/text.hpp"
#include "core/control/launch/node_setup.hpp"
#include "core/control/system_tasks/task_launches.hpp"

namespace rmgr::control {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t max_running_notifications = 4;  // The limit is for each user.
constexpr std::int64_t max_running_removals = 4;
// Pruning waits this long, so that it does not slow the job that the broker was started for.
constexpr Duration first_pruning_delay = 2s;
constexpr Duration transfer_agent_retry_delay = 1s;
constexpr Duration stop_timeout = 5s;

// Without a log, the text names no file, and so anybody may read it.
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

}  // namespace

SystemTasks::SystemTasks(State& state, const NodeRegistry& nodes)
    : state_(&state),
      nodes_(&nodes),
      last_pruning_(state.undo_log(), state.storage().last_pruning()) {
    if (is_time_to_prune()) pruning_due_.edit() = state.now().steady + first_pruning_delay;
}

bool SystemTasks::is_online(NodeId node) const {
    return nodes_->contains(node) && nodes_->at(node).online;
}

void SystemTasks::adopt(NodeId node, std::vector<AttemptKey>& attempts) {
    for (const AttemptKey& key : attempts) {
        if (is_system_task(key) && belongs_to(key, node)) running_.edit(key) = node;
    }
    std::erase_if(attempts, is_system_task);
    if (cancelling_) cancel_all();
}

// A remote worker is believed only about the tasks that it would have been given.
bool SystemTasks::belongs_to(const AttemptKey& key, NodeId node) {
    if (node == local_node) return true;
    // Jobs are submitted only from trusted nodes.
    if (key.task == transfer_agent_task) return nodes_->at(node).trusted;
    if (key.task == notify_task) {
        return state_->storage().notifications().job_of(key.number) == key.job &&
               state_->history().origin_of(key.job) == node;
    }
    return key.task == removal_task && state_->storage().removals().node_of(key.number) == node;
}

void SystemTasks::forget_worker(NodeId node) {
    running_.erase_if([&](const AttemptKey& /*key*/, NodeId place) { return place == node; });
}

void SystemTasks::handle_result(NodeId node, const ResultReport& report) {
    const auto& [key, result] = std::tie(report.key, report.result);
    state_->order(node, ResultStored{key});
    if (!belongs_to(key, node)) return;
    running_.erase(key);
    if (key.task == notify_task) {
        record_notification(key, result);
    } else if (key.task == removal_task) {
        record_removal(node, report);
    } else if (key.task == transfer_agent_task) {
        if (result.state == JobState::failed)
            next_transfer_agent_ = state_->now().steady + transfer_agent_retry_delay;
        if (result.reason == Reason::launch)
            state_->log("cannot start a transfer agent: " + printable(result.detail.value_or("")));
    } else if (key.task == pilot_submitter_task) {
        if (const auto failure = failure_of(result, {}))
            state_->log("a pilot submitter: " + *failure);
    } else if (const auto failure = failure_of(result, pruning_log(state_->instance()))) {
        state_->log("automatic pruning: " + *failure);
    }
}

void SystemTasks::record_notification(const AttemptKey& key, const Result& result) {
    const auto notification = state_->storage().notifications().remove(key.number);
    if (!notification || (notification->first_event && result.state == JobState::succeeded)) return;
    const Job* reopened = state_->cluster().find(key.job);
    // Anybody can read the events of a shared instance, so they must not name a user's file.
    const auto log = state_->is_shared()
                         ? std::nullopt
                         : std::optional{state_->history().default_logs(key.job).front()};
    state_->add_event(
        {.job = key.job,
         .kind = EventKind::notified,
         .state = (reopened != nullptr ? reopened->tasks.counts : notification->counts).state(),
         .detail = failure_of(result, log)});
}

// A removal that was lost is added again with a new id, because no attempt starts twice.
void SystemTasks::record_removal(NodeId node, const ResultReport& report) {
    RemovalTable& removals = state_->storage().removals();
    if (report.result.reason == Reason::lost) {
        for (const Removal& due : removals.oldest(node, max_running_removals)) {
            if (key_of(due) == report.key) removals.add(node, due.user, due.paths);
        }
    } else if (report.result.state != JobState::succeeded) {
        state_->log("some logs or TMPDIRs could not be removed: " +
                    report.result.detail.value_or("their owner has no permission"));
    }
    removals.remove(report.key.number);
}

void SystemTasks::clean_up_after(const AttemptKey& key, NodeId node) {
    if (!nodes_->contains(node)) return;
    const NodeInfo& info = nodes_->at(node);
    const Submission submission = state_->storage().job(key.job).submission;
    const JobSpec& spec = submission.spec;
    const bool may_have_folder = info.facts.introduction.has_launcher || spec.has_scratch() ||
                                 spec.dialect || submission.script_path ||
                                 (spec.input && node != local_node);
    if (!may_have_folder) return;
    state_->storage().removals().add(node, submission.user,
                                     {tmp_prefix_of(key, state_->instance(), info.settings())});
}

void SystemTasks::start(NodeId node, Launch launch) {
    running_.edit(launch.key) = node;
    state_->order(node, LaunchOrder{std::move(launch)});
}

void SystemTasks::start_due(const std::set<UserOnNode>& wanted_transfer_agents) {
    if (cancelling_) return;
    start_notifications();
    start_removals();
    start_transfer_agents(wanted_transfer_agents);
    if (!state_->stop() && is_online(local_node)) start_pruning();
}

// Notifications start in order, so the oldest few are those that run or come next.
void SystemTasks::start_notifications() {
    for (const Notification& due :
         state_->storage().notifications().oldest(max_running_notifications)) {
        if (running_->contains(key_of(due))) continue;
        const NodeId node = state_->history().origin_of(due.job);
        if (!is_online(node)) continue;
        try {
            start(node, notify_launch(due, nodes_->at(node), *state_));
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::damaged) throw;
            record_notification(key_of(due), {.state = JobState::failed, .detail = error.what()});
            state_->request_batch();
        }
    }
}

void SystemTasks::start_removals() {
    RemovalTable& removals = state_->storage().removals();
    for (const NodeId node : removals.nodes()) {
        if (!is_online(node)) continue;
        for (const Removal& due : removals.oldest(node, max_running_removals)) {
            if (!running_->contains(key_of(due)))
                start(node, removal_launch(due, nodes_->at(node), *state_));
        }
    }
}

void SystemTasks::start_transfer_agents(const std::set<UserOnNode>& wanted) {
    if (state_->now().steady < next_transfer_agent_) return;
    for (const UserOnNode& place : wanted) {
        const auto& [node, user] = place;
        const auto last = last_transfer_agents_->find(place);
        if (!is_online(node) ||
            (last != last_transfer_agents_->end() && running_->contains(last->second)))
            continue;
        const AttemptKey key{0, transfer_agent_task, ++last_number_};
        last_transfer_agents_.edit(place) = key;
        start(node, transfer_agent_launch(key, user, nodes_->at(node), *state_));
    }
}

bool SystemTasks::can_start_pilot_submitter(const AttemptKey& last) const {
    const auto is_in_the_way = [&](const auto& task) {
        const AttemptKey& key = task.first;
        return key == last || (key.task == pilot_submitter_task &&
                               (key.number <= first_number_ || key.number > last_number_));
    };
    return !cancelling_ && is_online(local_node) && std::ranges::none_of(*running_, is_in_the_way);
}

AttemptKey SystemTasks::start_pilot_submitter(const std::string& user, const SubmitterRun& run) {
    const AttemptKey key{0, pilot_submitter_task, ++last_number_};
    start(local_node, pilot_submitter_launch(key, user, run, nodes_->at(local_node), *state_));
    return key;
}

bool SystemTasks::is_time_to_prune() const {
    const HistoryLimits& limits = state_->config().history;
    const std::optional<WallTime>& last = *last_pruning_;
    if (!last || !limits.has_limits()) return false;
    const Duration passed = state_->now().wall - *last;
    return passed >= limits.prune_every || passed < Duration{};
}

void SystemTasks::job_has_ended() {
    if (!is_time_to_prune() || pruning_due_->value_or(Duration::max()) <= state_->now().steady)
        return;
    pruning_due_.edit() = state_->now().steady;
    state_->request_batch();
}

void SystemTasks::start_pruning() {
    const Now now = state_->now();
    const bool is_due = pruning_due_->value_or(Duration::max()) <= now.steady &&
                        std::ranges::none_of(*running_, [](const auto& task) {
                            return task.first.task == pruning_task;
                        });
    // A new database has nothing to prune, so its first interval starts now.
    if (!is_due && *last_pruning_) return;
    last_pruning_.edit() = now.wall;
    state_->storage().set_last_pruning(now.wall);
    if (!is_due) return;
    pruning_due_.edit().reset();
    start(local_node, pruning_launch(nodes_->at(local_node), *state_));
}

void SystemTasks::cancel_all() {
    cancelling_ = true;
    for (const auto& [key, node] : *running_)
        state_->order(node, DesiredStateOrder{key, DesiredState::cancel});
}

bool SystemTasks::finish_before_stop(bool more_to_come) {
    if (state_->storage_failure()) {
        cancel_all();
        return true;
    }
    last_transfer_agents_.erase_if([&](const UserOnNode& place, const AttemptKey& key) {
        state_->order(place.first, DesiredStateOrder{key, DesiredState::cancel});
        return true;
    });
    const Duration now = state_->now().steady;
    if (!cancel_deadline_) cancel_deadline_ = now + stop_timeout;
    if (!cancelling_ && *cancel_deadline_ <= now) cancel_all();
    if (cancelling_) {
        return std::ranges::none_of(*running_,
                                    [](const auto& task) { return task.second == local_node; });
    }
    return running_->empty() && !more_to_come &&
           state_->storage().notifications().oldest(1).empty();
}

// A time that has passed is left out, because such a task waits for a worker or for another task.
std::optional<Duration> SystemTasks::next_deadline() const {
    std::optional<Duration> next;
    for (const auto& time :
         {*pruning_due_, cancel_deadline_, std::optional{next_transfer_agent_}}) {
        if (time > state_->now().steady) next = sooner(next, time);
    }
    return next;
}

}  // namespace rmgr::control
