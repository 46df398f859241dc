// The step, the batch and the deadlines. inputs.cpp sorts and applies the inputs.
#include "core/control/control_plane.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/text.hpp"
#include "core/control/components.hpp"
#include "core/control/reports/resources.hpp"

namespace rmgr::control {
namespace {

constexpr Duration disk_retry_delay = std::chrono::milliseconds{200};

Config with_listen_option(Config config, const InstanceInfo& instance) {
    if (instance.listen) config.pool.listen = instance.listen;
    return config;
}

bool is_storage_exception(const std::exception& exception) {
    const auto* error = dynamic_cast<const Error*>(&exception);
    return error != nullptr && is_storage_failure(*error);
}

}  // namespace

Error internal_error(const std::exception& exception) {
    return {ErrorKind::system, "internal error in rmgr: " + printable(exception.what()),
            "please report this bug, and include broker.log"};
}

ControlPlane::ControlPlane(Ports ports, InstanceInfo instance, Config config, Now now) {
    config = with_listen_option(std::move(config), instance);
    // NOLINTNEXTLINE(modernize-make-unique): the State cannot be moved into place
    components_.reset(new Components{{ports, std::move(instance), std::move(config), now}});
    components_->listener.listen(components_->state.config(), components_->pilots.has_any());
}

ControlPlane::~ControlPlane() = default;

Output ControlPlane::step(Now now, std::vector<Input> inputs) {
    State& state = components_->state;
    state.engine().advance(now);
    for (Input& input : inputs) receive(std::move(input));
    if (next_step_.value_or(Duration::max()) <= now.steady ||
        next_date_.value_or(WallTime::max()) <= now.wall)
        state.request_batch();
    handle_deadlines();

    const bool was_writable = !state.storage_failure();
    if (state.is_batch_requested() || !reads_.empty()) {
        last_inspection_ = now.steady;
        if (state.inspect_disk()) state.request_batch();
    }
    const bool runs_batch = state.is_batch_requested();
    if (runs_batch) run_batch(was_writable);
    components_->change_replies.send_due();
    answer_reads();
    forget_clients();
    const bool finished = has_finished();
    plan_next_step(runs_batch);

    Output output = state.take_output();
    output.ran_batch = runs_batch;
    output.has_events = std::exchange(has_events_, false);
    // A deadline that has passed, and that no batch could act on, must not make the broker spin.
    // `next_step_` itself stays exact, because any step after that deadline must run a batch.
    if (next_step_)
        output.next_step = std::max(*next_step_, now.steady + std::chrono::milliseconds{1});
    if (state.is_batch_requested()) output.next_step = now.steady;
    output.next_date = next_date_;
    output.finished = finished;
    return output;
}

void ControlPlane::run_batch(bool was_writable) {
    bool is_stored = try_batch();
    // The rollback has freed the disk reserve, so a second try often succeeds.
    if (!is_stored && was_writable) {
        components_->state.inspect_disk();
        is_stored = try_batch();
    }
    const std::vector<Write> writes = std::exchange(writes_, {});
    if (is_stored) return;
    // Each request is now refused, or does what it can without a write.
    for (const Write& write : writes) apply_or_refuse(write);
}

bool ControlPlane::try_batch() {
    State& state = components_->state;
    BatchSummary batch;
    try {
        bool one_by_one = false;
        do {
            if (!state.begin_batch()) return false;
        } while (!apply_reports(one_by_one) || !apply_writes());
        decide();
        // Nobody relies on rows until their Submit, whose sync covers them too.
        batch = state.commit(std::ranges::any_of(writes_, [](const Write& write) {
            const auto* client = std::get_if<ClientRequest>(&write);
            return client == nullptr || !std::holds_alternative<message::Rows>(client->request);
        }));
    } catch (const Error& error) {
        if (!is_storage_failure(error)) throw;
        roll_back(error);
        return false;
    }
    reports_.clear();
    publish(batch);
    return true;
}

// An input that meets a bug must not end the broker, because its sender would repeat it to the next
// one. These two functions then roll the batch back, set that input aside, and return false.
//
// Reports come first, so that a job which has just ended is not there to be cancelled. Their events
// are written together, which is faster. After an exception they are written `one_by_one`, to find
// the report that causes it.
bool ControlPlane::apply_reports(bool& one_by_one) {
    for (std::size_t index = 0; index < reports_.size(); ++index) {
        try {
            apply(reports_[index]);
            if (one_by_one || index + 1 == reports_.size()) components_->state.record();
        } catch (const std::exception& exception) {
            if (is_storage_exception(exception)) throw;
            roll_back(internal_error(exception));
            if (std::exchange(one_by_one, true) || reports_.size() == 1)
                set_aside(index, internal_error(exception));
            return false;
        }
    }
    components_->leases.expire();
    components_->desktops.move_jobs();
    components_->health.evaluate();
    return true;
}

bool ControlPlane::apply_writes() {
    for (auto write = writes_.begin(); write != writes_.end(); ++write) {
        try {
            apply_or_refuse(*write);
            components_->state.record();
        } catch (const std::exception& exception) {
            if (is_storage_exception(exception)) throw;
            roll_back(internal_error(exception));
            refuse(*write, internal_error(exception));
            writes_.erase(write);
            return false;
        }
    }
    return true;
}

void ControlPlane::apply_or_refuse(const Write& write) try {
    apply(write);
} catch (const Error& error) {
    if (is_storage_failure(error) && components_->state.undo_log().is_open()) throw;
    refuse(write, error);
}

void ControlPlane::set_aside(std::size_t index, const Error& fault) {
    const auto report = reports_.begin() + static_cast<std::ptrdiff_t>(index);
    auto* from = std::get_if<FromWorker>(&*report);
    // A result is replaced by a plain one, so that its attempt ends and its user learns why.
    auto* result = from != nullptr ? std::get_if<ResultReport>(&from->report) : nullptr;
    const Result lost{.state = JobState::failed,
                      .reason = Reason::lost,
                      .detail = fmt::format("its result could not be recorded: {}", fault.what())};
    if (result != nullptr && result->result != lost) {
        components_->state.log("a worker's result was recorded as lost because of that error");
        *result = {result->key, lost, result->successor};
        return;
    }
    components_->state.log("a worker's report was ignored because of that error");
    // A node whose arrival or departure cannot be applied is offline, so that its lease can end.
    std::optional<NodeId> node;
    if (const auto* gone = std::get_if<WorkerGone>(&*report)) node = gone->node;
    if (from != nullptr && std::holds_alternative<WorkerHello>(from->report)) node = from->node;
    reports_.erase(report);
    if (!node || !components_->nodes.contains(*node)) return;
    components_->state.act(DisconnectWorker{*node, std::nullopt});
    components_->membership.go_offline(*node);
}

void ControlPlane::roll_back(const Error& cause) {
    components_->state.roll_back(cause);
    components_->nodes.describe_all();
    components_->gpus.describe_all();
    try {
        components_->listener.restore();
    } catch (const Error& error) {
        components_->state.log(error.line());
    }
}

void ControlPlane::decide() {
    Components& components = *components_;
    State& state = components.state;
    const bool starts_jobs = state.instance().starts_jobs;
    components.attachments.cancel_abandoned();
    components.logs.cancel_unwritable();
    for (const auto& [node, info] : components.nodes.all()) {
        if (!state.is_cancelling_all()) break;
        if (node != local_node && !info.online) state.engine().give_up(node);
    }
    if (state.cluster().pool().asks_about_load() && components.nodes.at(local_node).online)
        components.nodes.set_load(local_node, state.host().load_average());
    components.nodes.update_time_left();

    state.engine().set_waits(components.waiters.waits_in_jobs());
    // If no pass can run now, no timer is needed: the end of each obstacle below causes a batch.
    state.engine().cancel_next_pass();
    if (state.stop() || state.disk_problem()) {
        state.engine().recall();
    } else if (starts_jobs && !components.attachments.awaits_clients() &&
               components.gpus.prepare_to_schedule()) {
        state.engine().schedule();
    }
    components.pilots.adjust(!starts_jobs || state.is_cancelling_all());

    components.listener.save_port();
    components.uploads.drop_abandoned();
    components.nested.clean_up();
    for (const auto& [key, node] : state.take_lost_attempts())
        components.system_tasks.clean_up_after(key, node);
    std::set<UserOnNode> transfer_agents = components.router.wanted_transfer_agents();
    transfer_agents.merge(components.logs.wanted_transfer_agents());
    components.system_tasks.start_due(transfer_agents);
    if (!state.stop() || state.is_cancelling_all()) components.pilots.start_submitters();
}

void ControlPlane::publish(const BatchSummary& batch) {
    Components& components = *components_;
    components.orders.send(batch.orders);
    components.state.run_after_commit();
    for (const Order& order : batch.orders) {
        if (order.kind == Order::Kind::launch) components.attachments.rewind(order.key.job);
    }
    for (const JobEnding& ending : batch.endings) components.attachments.finish(ending.job);
    if (!batch.endings.empty()) components.system_tasks.job_has_ended();
    components.waiters.notify(batch);
    const auto may_get_pilot = [&](const Shape& shape) {
        return std::ranges::any_of(components.pilots.prospects(shape, Pilots::Detail::all),
                                   &SiteProspect::fits);
    };
    if (const auto deadlock = find_deadlock(cluster(), may_get_pilot))
        components.waiters.fail(*deadlock);
    if (batch.has_events) {
        components.router.close_ended();
        components.logs.forget_ended();
    }
    has_events_ = batch.has_events;
}

// These deadlines change nothing that is stored. The others are handled in the batch.
void ControlPlane::handle_deadlines() {
    components_->gpus.handle_deadlines();
    components_->waiters.handle_deadlines();
    components_->attachments.handle_deadlines();
    // While results cannot be stored, a working node would seem to keep its prefetched tasks.
    if (components_->state.storage_failure()) return;
    for (const NodeId node : components_->prefetch_watch.find_stuck()) {
        components_->state.act(DisconnectWorker{node, std::nullopt});
        queue(WorkerGone{node, "it does not answer"});
    }
}

bool ControlPlane::has_finished() {
    State& state = components_->state;
    const std::optional<message::Stop>& stop = state.stop();
    if (!stop || state.is_batch_requested()) return false;
    if (!stop->restarting && components_->attachments.has_unreported_endings()) return false;
    if (stop->cancel) {
        stop_deadline_.reset();  // A plain stop may have come first.
        return (cluster().jobs().empty() || state.storage_failure()) &&
               components_->system_tasks.finish_before_stop(components_->pilots.has_any());
    }
    // Prefetched tasks should come back first. A reboot would lose them, though they never started.
    if (!stop_deadline_) stop_deadline_ = state.now().steady + recall_timeout;
    return cluster().prefetched().empty() || *stop_deadline_ <= state.now().steady;
}

void ControlPlane::plan_next_step(bool ran_batch) {
    const Components& components = *components_;
    const Engine& engine = components_->state.engine();
    const Duration disk_retry = last_inspection_ + disk_retry_delay;
    if (components.state.storage_failure()) {
        // Most deadlines need a batch, and would stay due.
        next_step_ = disk_retry;
        next_date_.reset();
        return;
    }
    // These look at every node, and only a batch can make them earlier.
    if (ran_batch)
        node_deadline_ =
            sooner(components.nodes.next_deadline(), components.leases.next_deadline());
    next_step_ = components.state.disk().needs_recheck ? std::optional{disk_retry} : std::nullopt;
    for (const std::optional<Duration>& deadline :
         {cluster().next_retry(), engine.next_pass(), node_deadline_,
          components.health.next_deadline(), components.gpus.next_deadline(),
          components.system_tasks.next_deadline(), components.desktops.next_deadline(),
          components.prefetch_watch.next_deadline(), components.pilots.next_deadline(),
          components.waiters.next_deadline(), components.attachments.next_deadline(),
          components.change_replies.next_deadline(), stop_deadline_})
        next_step_ = sooner(next_step_, deadline);
    next_date_ = sooner(cluster().next_begin(), engine.next_date());
}

const ClusterState& ControlPlane::cluster() const {
    return components_->state.cluster();
}

const Config& ControlPlane::config() const {
    return components_->state.config();
}

bool ControlPlane::is_pool() const {
    return components_->nodes.is_pool();
}

bool ControlPlane::is_stopping() const {
    return components_->state.stop().has_value();
}

bool ControlPlane::has_disk_problem() const {
    return components_->state.disk_problem().has_value();
}

const std::optional<std::string>& ControlPlane::notice() const {
    return components_->backup.notice();
}

message::Goodbye ControlPlane::goodbye() const {
    const State& state = components_->state;
    message::Goodbye goodbye{state.stop().value_or(message::Stop{}).restarting,
                             std::ssize(cluster().attempts())};
    if (const auto& failure = state.storage_failure(); failure && !cluster().jobs().empty())
        goodbye.storage_problem = message::Failure::from(*failure);
    return goodbye;
}

message::ResourceReport ControlPlane::resources(const message::Resources& which) const {
    return report_resources(components_->state, components_->nodes, components_->gpus, which);
}

std::shared_ptr<const User> ControlPlane::user_behind(NodeId node, const TunnelOpen& claim) const {
    return components_->join_auth.user_behind(node, claim);
}

}  // namespace rmgr::control
