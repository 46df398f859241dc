// Tracks when running attempts will end, what they count against caps, and what their owners are
// charged.
#include <algorithm>

#include "core/state/cluster_state.hpp"

namespace rmgr {

Duration ClusterState::time_run(const AttemptKey& key) const {
    const Attempt& attempt = attempts_.at(key);
    return attempt.paused ? attempt.ran : now_.steady - accounting_.at(key).since;
}

std::span<const Occupancy> ClusterState::occupancies_on(NodeId node) const {
    const auto found = occupancies_.find(node);
    return found == occupancies_.end() ? std::span<const Occupancy>{} : found->second;
}

Consumption ClusterState::consumption(const AttemptKey& key) const {
    Consumption sum;
    for (const Share& share : attempts_.at(key).allocation) {
        sum.add(consumption_of(share, pool_.nodes().at(share.node).spec,
                               jobs_.at(key.job).subqueue().queue->settings,
                               policies().fair_share));
    }
    return sum;
}

// Call this with -1 before changing anything that these sums depend on, and with 1 afterwards.
void ClusterState::occupy(const AttemptKey& key, std::int64_t sign) {
    const Attempt& attempt = attempts_.at(key);
    if (attempt.prefetched) return;
    const Job& job = jobs_.at(key.job);
    const Subqueue& subqueue = job.subqueue();
    RunAccounting& accounting = accounting_.at(key);

    if (sign > 0) accounting.rate = attempt.paused ? 0 : consumption(key).charge;
    const auto charge = [&](UsageMeter& meter) {
        meter.add_running(static_cast<double>(sign) * accounting.rate, time_run(key), now_,
                          policies().fair_share.half_life);
    };
    charge(*subqueue.inner);
    if (subqueue.outer != subqueue.inner) charge(*subqueue.outer);
    if (subqueue.is_preemptible()) preemptible_count_ += sign;

    CapUsage cap_usage{.running = 1};
    for (const Share& share : attempt.allocation) {
        cap_usage.add({share.cpus, std::ssize(share.gpus)});
        std::vector<Occupancy>& occupancies = occupancies_[share.node];
        if (sign < 0) {
            occupancies.erase(std::ranges::find(occupancies, key, &Occupancy::key));
            continue;
        }
        const auto& limit = job.request_at(position_of(key)).time_limit;
        const Duration end = accounting.since + (limit ? *limit + policies().grace : open_ended);
        occupancies.insert(
            std::ranges::upper_bound(occupancies, end, {}, &Occupancy::end),
            {.end = end,
             .expected_end =
                 accounting.prediction ? accounting.since + *accounting.prediction : end,
             .cpus = share.cpus - borrowed(key, share.node),
             .memory = share.memory,
             .adaptive = subqueue.is_adaptive(),
             .plain = !attempt.paused && !subqueue.is_preemptible() && is_plain(share),
             .key = key});
    }
    subqueue.queue->held.add(cap_usage, sign);
    subqueue.held_by_user->add(cap_usage, sign);
}

void ClusterState::occupy_all(JobId id, std::int64_t sign) {
    for (const AttemptKey& key : attempts_of(id)) occupy(key, sign);
}

// A job is charged for what it booked, whatever it used.
UsageRecord ClusterState::finish_accounting(const AttemptKey& key, const Result& result) {
    const Job& job = jobs_.at(key.job);
    const Subqueue& subqueue = job.subqueue();
    const Duration half_life = policies().fair_share.half_life;
    const Duration ran = result.usage.run_time.value_or(Duration{});
    const Consumption a_second = consumption(key);
    UsageRecord usage_record{.association = pending_.association_of(subqueue.owner),
                             .queue = subqueue.owner.queue};
    usage_record.consumption.add(a_second, seconds_in(ran));
    if (result.usage.cpu) {
        usage_record.consumption.used_cpu_seconds = seconds_in(*result.usage.cpu);
        usage_record.consumption.measured_cpu_seconds = usage_record.consumption.cpu_seconds;
    }
    restore(usage_record.association, a_second.charge * faded_seconds(ran, half_life),
            std::min(result.ended_at.value_or(now_.wall), now_.wall));
    usage_record.balance = subqueue.inner->charged(now_.wall, half_life);
    // An attempt that was cut short says little about how long the next will take.
    if (result.usage.run_time && result.state != JobState::cancelled &&
        !attempts_.at(key).preemption) {
        predictor_.learn(subqueue.owner.user, job.similarity(), job.request_at(position_of(key)),
                         ran);
    }
    return usage_record;
}

void ClusterState::restore(const Association& association, double balance, WallTime at) {
    const Duration half_life = policies().fair_share.half_life;
    pending_.meter_of(association).charge(balance, at, half_life);
    if (!association.account.empty())
        pending_.meter_of({association.account}).charge(balance, at, half_life);
}

}  // namespace rmgr
