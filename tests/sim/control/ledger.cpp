#include "tests/sim/control/ledger.hpp"

#include <algorithm>

#include "tests/sim/control/world.hpp"

namespace rmgr::sim {

std::vector<JobId> Ledger::unfinished_jobs() const {
    std::vector<JobId> ids;
    if (!world_->broker.is_running()) return ids;
    for (const auto& [id, job] : world_->broker.cluster().jobs()) ids.push_back(id);
    std::ranges::sort(ids);
    return ids;
}

// The token of a job is pruned with it, so a request that comes after that makes a new job.
void Ledger::acknowledge(const std::string& user, const std::string& token, JobId id) {
    const auto [earlier, is_new] = ids_by_token_.try_emplace(token, id);
    require(!is_new || !owners_.contains(id), "an id is given out once", id);
    require(earlier->second == id || ended_.contains(earlier->second),
            "a repeated request makes no second job", id);
    owners_[id] = user;
}

void Ledger::note_success(const std::string& user, const message::Request& request,
                          const message::Reply& reply) {
    using namespace message;
    if (const auto* submit = std::get_if<Submit>(&request); submit != nullptr && !submit->dry_run)
        acknowledge(user, submit->token, std::get<Submitted>(reply).id.value());
    if (const auto* many = std::get_if<SubmitMany>(&request)) {
        const auto& submitted = std::get<SubmittedMany>(reply);
        const auto count = std::ssize(many->jobs) - std::ssize(submitted.refusals);
        for (std::int64_t index = 0; index < count; ++index)
            acknowledge(user, fmt::format("{} {}", many->token, index), submitted.first_id + index);
    }
    // Carol is no admin.
    const auto* changed = std::get_if<Changed>(&reply);
    if (changed == nullptr || user != "carol") return;
    for (const JobId id : changed->changed) {
        require(!owners_.contains(id) || owners_.at(id) == user, "users change only their own jobs",
                id);
    }
}

void Ledger::check_acknowledged_jobs() const {
    Store& store = world_->disk.committed();
    std::set<JobId> submitted;
    for (const Transition& transition : world_->disk.transitions())
        submitted.insert(transition.event.job);
    for (const auto& [id, owner] : owners_) {
        const auto user =
            store.database().value<std::string>("SELECT user FROM jobs WHERE id = ?", id);
        require(submitted.contains(id) && (user ? user == owner : ended_.contains(id)),
                "no acknowledged job is lost", id);
    }
}

// A system task keeps no record of a reboot, so it may start again after one.
void Ledger::note_start(const FakeWorker& worker, const FakeProcess& process) {
    const AttemptKey& key = process.launch().key;
    world_->trace.note(
        fmt::format("{} starts {}.{}.{}", worker.name(), key.job, key.task, key.number));
    const std::int64_t epoch = is_system_task(key) ? worker.epoch() : 0;
    require(starts_on_machines_.emplace(key, worker.name(), epoch).second,
            "an attempt starts at most once", key);
    if (is_system_task(key) || !process.runs_command()) return;
    require(started_.insert(key).second, "an attempt starts on one node", key);
    if (const auto& run_as = process.launch().run_as; run_as && owners_.contains(key.job))
        require(run_as->user == owners_.at(key.job), "a job runs as its owner", key);
    check_single_run(key);
}

// A user who retries a task that was given up has accepted that it may still run.
void Ledger::check_single_run(const AttemptKey& key) const {
    for (const FakeWorker& worker : world_->workers) {
        for (const auto& [other, process] : worker.processes()) {
            require(other.job != key.job || other.task != key.task || !process->is_alive() ||
                        !process->runs_command() ||
                        (was_given_up(other) && retried_.contains(key.job)),
                    "a task never runs twice at once", key);
        }
    }
}

void Ledger::note_result(NodeId node, const ResultReport& report) {
    results_[{report.key, node}] = report.result;
    if (report.node_outcome && report.node_outcome->rejected) rejected_.insert(report.key);
}

// An attempt on several nodes is also lost if a new broker finds that one of them never got it.
void Ledger::note_hello(NodeId node, const WorkerHello& hello) {
    const bool has_rebooted = world_->disk.committed().epoch_of(node) != hello.epoch;
    const ClusterState& cluster = world_->broker.cluster();
    for (const AttemptKey& key : cluster.attempts_on(node)) {
        if (std::ranges::count(hello.attempts, key) == 0 &&
            (has_rebooted || cluster.attempts().at(key).allocation.size() > 1))
            may_be_lost_.insert(key);
    }
}

void Ledger::note_commits() {
    const std::vector<Transition>& all = world_->disk.transitions();
    for (next_transition_ = std::min(next_transition_, all.size());
         next_transition_ < all.size();) {
        const Transition& transition = all[next_transition_++];
        const Event& event = transition.event;
        world_->trace.note(fmt::format("job {} tasks {} {} {}", event.job, event.tasks.text(),
                                       name_of(event.kind), event.detail.value_or("")));
        world_->coverage->note(event.kind);
        if (has_ended(transition.counts.state())) ended_.insert(event.job);
        if (event.kind == EventKind::retried) retried_.insert(event.job);
        if (transition.new_attempt) allocations_[event.attempt.value()] = event.allocation;
        if (event.unreachable) given_up_.insert(event.attempt.value());
        if (event.result && !event.unreachable) check_result(event);
    }
}

void Ledger::check_result(const Event& event) const {
    const AttemptKey& key = event.attempt.value();
    const Result& stored = event.result.value();
    for (const FakeWorker& worker : world_->workers) {
        require(!worker.processes().contains(key) || !worker.processes().at(key)->is_alive(),
                "a slot is free only when its processes are gone", key);
    }
    if (may_be_lost_.contains(key) || world_->expects_internal_errors) return;
    const Allocation& allocation = allocations_.at(key);
    const auto truth = results_.find({key, allocation.front().node});
    if (truth == results_.end()) {
        require(stored.state == JobState::cancelled, "no result is made up", key);
        return;
    }
    // If another node ends first, its result says why the command was cancelled.
    const Result& real = truth->second;
    if (allocation.size() > 1 && real.state == JobState::cancelled) return;
    require(stored.state == real.state && stored.reason == real.reason &&
                stored.exit_code == real.exit_code && stored.usage.run_time == real.usage.run_time,
            "the true result is recorded", key);
}

void Ledger::note_step(bool is_prompted) {
    const Duration now = world_->timers.steady();
    const bool is_rapid = now - std::exchange(last_step_, now) <= 2ms;
    unprompted_steps_ = is_prompted || !is_rapid ? 0 : unprompted_steps_ + 1;
    require(unprompted_steps_ < 50, "the broker does not spin");
}

}  // namespace rmgr::sim
