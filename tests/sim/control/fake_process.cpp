#include "tests/sim/control/fake_process.hpp"

#include <algorithm>

#include "core/base/overloaded.hpp"
#include "core/job/roles.hpp"
#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

FakeProcess::FakeProcess(World& world, FakeWorker& worker, Launch launch)
    : world_(&world),
      worker_(&worker),
      launch_(std::move(launch)),
      node_(worker.node()),
      started_at_(world.timers.wall()) {}

bool FakeProcess::runs_command() const {
    return !launch_.refusal && !has_role(rank_server_role);
}

void FakeProcess::after(Duration delay, void (FakeProcess::*member)()) {
    world_->timers.after(delay, [self = shared_from_this(), member] {
        if (self->is_alive_) (*self.*member)();
    });
}

Duration FakeProcess::pick_run_time() const {
    if (has_role(rank_server_role)) return world_->has_fault(10) ? world_->delay(2s) : 1h;
    if (has_role(transfer_agent_role)) return 5s;
    if (has_role(pilot_submitter_role) || has_role(pruner_role)) return 1min;
    if (launch_.cwd == endless_tasks_folder) return 24h;
    if (launch_.cwd == short_tasks_folder)
        return world_->delay(world_->dice.one_in(20) ? 1s : 20ms);
    if (launch_.cwd == long_tasks_folder || launch_.cwd == waiting_jobs_folder)
        return world_->delay(30s);
    return world_->delay(3s);
}

void FakeProcess::start(bool is_rejected) {
    const bool has_node_fault = launch_.hooks && world_->has_fault(50);
    if (is_rejected || has_node_fault || launch_.refusal) {
        std::optional<NodeOutcome> outcome;
        if (!launch_.refusal) outcome = {.rejected = true};
        if (outcome && has_node_fault) outcome->node_fault = "the prolog has failed";
        world_->timers.after({}, [self = shared_from_this(), outcome] {
            if (self->is_alive_)
                self->end({.state = JobState::failed, .reason = Reason::launch}, outcome);
        });
        return;
    }
    run_time_ = pick_run_time();
    follow_desired_state();
    if (launch_.leased) after({}, &FakeProcess::check_lease);
    after(1ms, &FakeProcess::send_streams);
    start_program();
}

void FakeProcess::follow_desired_state() {
    if (!is_alive_) return;
    const Duration now = world_->timers.steady();
    const bool runs = is_wanted() && (!worker_->pauses_jobs() || is_system_task(launch_.key));
    if (launch_.attachment && runs != running_since_.has_value() && (!runs || ran_ > Duration{}))
        worker_->send(HaltReport{launch_.key, runs ? Halt::none : Halt::paused});
    ran_ += now - running_since_.value_or(now);
    running_since_ = runs ? std::optional{now} : std::nullopt;
    if (runs) {
        after(std::min(run_time_, launch_.limits.time.value_or(run_time_)) - ran_,
              &FakeProcess::finish_if_due);
    }
}

void FakeProcess::finish_if_due() {
    if (running_since_ && ran_ + world_->timers.steady() - *running_since_ >=
                              std::min(run_time_, launch_.limits.time.value_or(run_time_)))
        finish();
}

void FakeProcess::finish() {
    if (desired_state_ == DesiredState::cancel && !world_->dice.one_in(8)) {
        end({.state = JobState::cancelled, .signal = 15});
    } else if (launch_.limits.time.value_or(run_time_) < run_time_) {
        end({.state = JobState::failed, .reason = Reason::timeout});
    } else if (launch_.limits.memory && world_->dice.one_in(15)) {
        end({.state = JobState::failed, .reason = Reason::out_of_memory});
    } else if (world_->dice.one_in(6)) {
        end({.state = JobState::failed,
             .reason = Reason::exit,
             .exit_code = world_->dice.pick(1, 4)});
    } else if (world_->has_fault(100)) {
        end({.state = JobState::failed, .reason = Reason::lost}, NodeOutcome{.untidy = true});
    } else {
        end({.state = JobState::succeeded, .exit_code = 0});
    }
}

// An executor that has read a longer lease keeps to it.
void FakeProcess::check_lease() {
    lease_end_ = std::max(lease_end_, worker_->lease_end());
    if (const Duration left = lease_end_ - world_->timers.steady(); left > Duration{}) {
        after(left, &FakeProcess::check_lease);
    } else {
        end({.state = JobState::failed, .reason = Reason::lost});
    }
}

void FakeProcess::end(Result result, std::optional<NodeOutcome> outcome) {
    const Now now = world_->timers.now();
    ran_ += now.steady - running_since_.value_or(now.steady);
    if (result.reason != Reason::launch) {
        result.usage = {ran_ / 2, world_->dice.pick(1, 300) * mib, ran_};
        result.started_at = started_at_;
    }
    result.ended_at = now.wall;
    if (world_->edit_result && !is_system_task(launch_.key)) world_->edit_result(result);
    lose_power();
    report_ = {launch_.key, std::move(result), {}, std::move(outcome)};
    world_->ledger.note_result(node_, *report_);
    worker_->report_result(*this);
}

void FakeProcess::lose_power() {
    is_alive_ = false;
    for (const auto& client : std::exchange(clients_, {})) client->exit();
}

void FakeProcess::send_streams() {
    if (launch_.attachment)
        worker_->send(StreamData{.key = launch_.key, .channel = Channel::output, .payload = "out"});
    if (launch_.returned)
        worker_->send(StreamData{.key = launch_.key, .channel = Channel::log, .payload = "log"});
}

// A relayed request has no reply, so it has succeeded when it arrives here.
void FakeProcess::take(const WorkerOrder& order) {
    if (!is_alive_) return;
    Coverage& coverage = *world_->coverage;
    std::visit(
        Overloaded{
            [&](const DesiredStateOrder& desired) {
                if (desired_state_ == DesiredState::cancel) return;
                desired_state_ = desired.desired_state;
                if (desired.limits) launch_.limits.time = desired.limits->time;
                if (desired_state_ == DesiredState::cancel)
                    after(world_->delay(launch_.limits.grace), &FakeProcess::finish);
                if (run_time_ > Duration{}) follow_desired_state();
            },
            [&](const SignalOrder& signal) {
                if (signal.signal == 9)
                    end({.state = JobState::failed, .reason = Reason::signal, .signal = 9});
            },
            [&](const ProgressQuery& query) { worker_->send(ProgressReport{query.key, {200}}); },
            [&](const StreamRewind& /*rewind*/) { send_streams(); },
            [&](const StreamData& data) {
                coverage.note(message::Request{data});
                worker_->send(StreamAck{data.key, data.channel, std::ssize(data.payload)});
            },
            [&](const StreamAck& ack) {
                coverage.note(is_log(ack.channel) ? message::Request{message::LogWritten{}} : ack);
            },
            [&](const Resize& resize) { coverage.note(message::Request{resize}); },
            [](const auto& /*for_the_worker*/) {},
        },
        order);
}

}  // namespace rmgr::sim
