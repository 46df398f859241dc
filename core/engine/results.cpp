// Handles workers' reports: their lists of attempts, and the results.
#include <fmt/core.h>

#include <algorithm>

#include "core/engine/engine.hpp"
#include "core/pool/obstacle.hpp"

namespace rmgr {
namespace {

EventKind ending(JobState state) {
    if (state == JobState::succeeded) return EventKind::succeeded;
    return state == JobState::cancelled ? EventKind::cancelled : EventKind::failed;
}

std::optional<std::string> summary(const Result& result) {
    if (!result.reason) return std::nullopt;
    const auto& code = result.reason == Reason::exit ? result.exit_code : result.signal;
    if (code && (result.reason == Reason::exit || result.reason == Reason::signal)) {
        return fmt::format("{} {}", name_of(*result.reason), *code);
    }
    return std::string{name_of(*result.reason)};
}

bool is_among(const std::vector<std::string>& endings, const Result& result) {
    const bool by_code =
        result.state != JobState::cancelled && result.reason.value_or(Reason::exit) == Reason::exit;
    return std::ranges::any_of(endings, [&](const std::string& word) {
        if (!by_code) return result.reason && word == name_of(*result.reason);
        return RangeSet::from_text(word)
            .value_or(RangeSet{})
            .contains(result.exit_code.value_or(0));
    });
}

bool is_retried(const Rules& rules, const Result& result) {
    return rules.retry_on.empty() ? result.state == JobState::failed
                                  : is_among(rules.retry_on, result);
}

Duration back_off(const Rules& rules, std::int64_t earlier_failures) {
    const Duration first = rules.retry_delay.value_or(first_back_off);
    if (first >= longest_back_off) return first;
    return std::min(first * (std::int64_t{1} << std::min<std::int64_t>(earlier_failures, 20)),
                    longest_back_off);
}

}  // namespace

void Engine::node_joined(NodeId node, std::span<const AttemptKey> known, bool complete) {
    cluster_.set_online(node, true);
    std::set<AttemptKey> unclaimed(known.begin(), known.end());
    for (const AttemptKey& key : cluster_.attempts_on(node)) {
        const Attempt attempt = cluster_.attempts().at(key);
        if (unclaimed.erase(key) > 0) {
            // A prefetched attempt has started in place of another, whose result is on its way.
            attempt.prefetched ? note_started(key) : order_desired_state(key);
        } else if (!complete) {
            add_part(
                node, key,
                {{.state = JobState::failed,
                  .reason = Reason::lost,
                  .detail = "the machine was restarted, or the state restored, while it ran"}});
        } else if (attempt.prefetched) {
            attempt_returned(key);
        } else if (desired_state_for(key) == DesiredState::cancel) {
            add_part(node, key, {{.state = JobState::cancelled}});
        } else if (attempt.allocation.size() > 1 && cluster_.shape_of(key) == nullptr) {
            // An earlier broker may have seen this part lost, which is not stored until all parts
            // end.
            lose(node, key, "had no record of it after the broker was restarted", false);
        } else {
            orders_.push_back({.kind = Order::Kind::launch, .node = node, .key = key});
            if (attempt.paused) order_desired_state(key);
        }
    }
    // Either the results of these attempts are stored already, or the database is older than they
    // are. Nothing is booked for them, so they must not continue.
    for (const AttemptKey& key : unclaimed) {
        orders_.push_back({.kind = Order::Kind::desired_state,
                           .node = node,
                           .key = key,
                           .desired_state = DesiredState::cancel});
    }
    for (const Order& signal : std::exchange(held_signals_, {})) {
        (signal.node == node ? orders_ : held_signals_).push_back(signal);
    }
}

void Engine::attempt_ended(NodeId node, const AttemptKey& key, Result result,
                           const std::optional<AttemptKey>& successor) {
    add_part(node, key, {std::move(result)});
    // The successor may have been started on a free slot in the meantime.
    if (successor && cluster_.is_on(*successor, node) &&
        cluster_.attempts().at(*successor).prefetched)
        note_started(*successor);
}

void Engine::attempt_rejected(NodeId node, const AttemptKey& key, Result result) {
    add_part(node, key, {std::move(result), true});
}

// A result changes nothing if its attempt has ended already, or never ran on this node.
void Engine::add_part(NodeId node, const AttemptKey& key, Part part) {
    const auto forget = [&](NodeId at) {
        orders_.push_back({.kind = Order::Kind::forget, .node = at, .key = key});
    };
    if (!cluster_.is_on(key, node)) {
        forget(node);
        return;
    }
    if (cluster_.attempts().at(key).allocation.size() == 1) {
        end(key, std::move(part));
        forget(node);
        return;
    }
    std::map<NodeId, Part>& parts = parts_[key];
    parts.try_emplace(node, std::move(part));
    if (parts.size() < cluster_.attempts().at(key).allocation.size()) {
        if (parts.size() == 1) order_desired_state(key);
        return;
    }
    const bool unreachable =
        std::ranges::any_of(parts, [](const auto& each) { return each.second.unreachable; });
    end(key, {combined(key), parts.begin()->second.rejected, unreachable});
    for (const auto& [each, ending] : parts) forget(each);
}

// The result is that of the first node, unless that part was cancelled because another one ended.
Result Engine::combined(const AttemptKey& key) const {
    const std::map<NodeId, Part>& parts = parts_.at(key);
    Result whole = parts.begin()->second.result;
    const bool was_wanted = cluster_.attempts().at(key).desired_state() == DesiredState::cancel;
    for (auto entry = std::next(parts.begin()); entry != parts.end(); ++entry) {
        const Result& other = entry->second.result;
        if (other.usage.cpu)
            whole.usage.cpu = whole.usage.cpu.value_or(Duration{}) + *other.usage.cpu;
        whole.usage.peak_memory = std::max(whole.usage.peak_memory, other.usage.peak_memory);
        if (whole.state != JobState::cancelled || other.state == JobState::cancelled || was_wanted)
            continue;
        whole.state = JobState::failed;
        const bool by_code = other.reason.value_or(Reason::exit) <= Reason::signal;
        whole.reason = by_code ? Reason::lost : other.reason;
        whole.detail = fmt::format("on {}: {}", cluster_.pool().nodes().at(entry->first).spec.name,
                                   other.detail.value_or(summary(other).value_or(
                                       "the process that starts its ranks has ended")));
    }
    return whole;
}

bool Engine::has_retries_left(const AttemptKey& key) const {
    const Job& job = cluster_.jobs().at(key.job);
    return job.rules().retries > 0 && !job.is_attached() &&
           is_retried(job.rules(), {.state = JobState::failed, .reason = Reason::lost}) &&
           job.note_at(cluster_.position_of(key)).failures < job.rules().retries;
}

// The worker has started a prefetched attempt, perhaps before it received our recall.
void Engine::note_started(const AttemptKey& key) {
    const Attempt attempt = cluster_.attempts().at(key);
    emit_for(key, {.kind = EventKind::started, .allocation = attempt.allocation});
    if (attempt.returning == JobState::paused && !attempt.cancelling) {
        recall();
        emit_for(key, {.kind = EventKind::paused});
    }
    if (attempt.returning) order_desired_state(key);
}

void Engine::attempt_returned(const AttemptKey& key) {
    const auto found = cluster_.attempts().find(key);
    if (found == cluster_.attempts().end() || !found->second.prefetched) return;
    const JobState state = found->second.returning.value_or(JobState::pending);
    const RangeSet task{cluster_.position_of(key)};
    emit_for(key, {.kind = EventKind::returned});
    if (state == JobState::held) emit_for(task, key.job, EventKind::held);
    if (state == JobState::paused) emit_for(task, key.job, EventKind::paused);
    if (state == JobState::cancelled) emit_for(task, key.job, EventKind::cancelled);
}

void Engine::end(const AttemptKey& key, Part whole) {
    auto& [result, rejected, unreachable] = whole;
    if (!has_ended(result.state) || result.state == JobState::skipped)
        result.state = JobState::failed;
    if (!cluster_.attempts().at(key).preemption) learn_memory(key, result);
    Event event{
        .kind = ending(result.state), .unreachable = unreachable, .detail = summary(result)};
    // Without a lease the attempt may still be running, and a retry would run the task twice.
    const bool may_run_on = unreachable && !cluster_.attempts().at(key).leased;
    if (auto note = may_run_on ? std::nullopt : note_for_retry(key, result, rejected)) {
        event.kind = EventKind::retrying;
        if (rejected) event.detail = result.detail;
        if (cluster_.attempts().at(key).preemption == Preemption::requeue)
            result.detail = event.detail = "preempted";
        event.notes.emplace(cluster_.position_of(key), std::move(*note));
    }
    // A task that was lost while it was prefetched may have been held or paused in the meantime.
    const Attempt& attempt = cluster_.attempts().at(key);
    std::optional<JobState> return_state = attempt.returning;
    if (!attempt.preemption && !rejected &&
        is_among(cluster_.jobs().at(key.job).rules().hold_on, result))
        return_state = JobState::held;
    if (event.kind != EventKind::retrying) return_state.reset();
    event.result = std::move(result);
    const RangeSet task{cluster_.position_of(key)};
    emit_for(key, std::move(event));
    if (return_state == JobState::held) emit_for(task, key.job, EventKind::held);
    if (return_state == JobState::paused) emit_for(task, key.job, EventKind::paused);
}

std::optional<TaskNote> Engine::note_for_retry(const AttemptKey& key, const Result& result,
                                               bool rejected) const {
    const Job& job = cluster_.jobs().at(key.job);
    const Attempt& attempt = cluster_.attempts().at(key);
    // A warned job may have saved its state and exited with 0, so its exit code means nothing.
    const bool preempted = attempt.preemption == Preemption::requeue;
    const bool retried = is_retried(job.rules(), result);
    const bool held = is_among(job.rules().hold_on, result);
    if ((result.state != JobState::failed && !preempted && !retried && !held) ||
        attempt.cancelling || attempt.returning == JobState::cancelled || job.is_attached()) {
        return std::nullopt;  // A job of `run` has used up its input, so it cannot run again.
    }
    const Position position = cluster_.position_of(key);
    TaskNote note = job.note_at(position);
    note.attempt = key.number + 1;
    note.due.reset();
    if (preempted || rejected || held) return note;
    if (Request request = job.request_at(position);
        request.memory_auto && result.reason == Reason::out_of_memory) {
        const Bytes had = attempt.allocation.front().memory;
        const Bytes more = memory_after_kill(had, most_memory_for(cluster_.pool(), request));
        if (more > had) {
            request.memory = std::max(more, job.request().memory.value_or(0));
            note.request = std::move(request);
            return note;
        }
    }
    if (!retried || note.failures >= job.rules().retries) return std::nullopt;
    note.due = cluster_.now().wall +
               std::chrono::ceil<WallTime::duration>(back_off(job.rules(), note.failures++));
    return note;
}

// The first task of an array to succeed sets the memory of the rest. Later tasks can only raise it.
void Engine::learn_memory(const AttemptKey& key, const Result& result) {
    const Job& job = cluster_.jobs().at(key.job);
    if (!job.request().memory_auto || !job.is_array() || result.state != JobState::succeeded ||
        !result.usage.peak_memory) {
        return;
    }
    SchedulingSpec spec = job.scheduling_spec();
    const Bytes size =
        memory_for_peak(*result.usage.peak_memory, most_memory_for(cluster_.pool(), spec.request));
    if (size == 0 || size == spec.request.memory ||
        (size < spec.request.memory && job.tasks.counts.succeeded > 0))
        return;
    spec.request.memory = size;
    emit({.kind = EventKind::edited,
          .job = key.job,
          .spec = std::move(spec),
          .detail =
              fmt::format("memory {}, from the peak of task {}", format_size(size), key.task)});
}

}  // namespace rmgr
