// What running attempts mean for the future: when they end, what they count against caps, and what
// their owners are charged.
#include <algorithm>

#include "core/state/ledger.hpp"

namespace rmgr {

Duration Ledger::time_run(const AttemptKey& key) const {
    const Attempt& attempt = attempts_.at(key);
    return attempt.paused ? attempt.ran : now_.steady - tenures_.at(key).since;
}

std::span<const Stay> Ledger::stays_on(NodeId node) const {
    const auto found = stays_.find(node);
    return found == stays_.end() ? std::span<const Stay>{} : found->second;
}

Consumption Ledger::consumption(const AttemptKey& key) const {
    Consumption sum;
    for (const Share& share : attempts_.at(key).allocation) {
        sum.add(consumption_of(share, pool_.nodes().at(share.node).spec,
                               jobs_.at(key.job).lane().queue->settings, policies().fair_share));
    }
    return sum;
}

// Everything that these sums depend on changes only between a call with -1 and one with 1.
void Ledger::occupy(const AttemptKey& key, std::int64_t sign) {
    const Attempt& attempt = attempts_.at(key);
    if (attempt.ahead) return;
    const Job& job = jobs_.at(key.job);
    const Lane& lane = job.lane();
    Tenure& tenure = tenures_.at(key);

    if (sign > 0) tenure.rate = attempt.paused ? 0 : consumption(key).charge;
    const auto charge = [&](Meter& meter) {
        meter.add_running(static_cast<double>(sign) * tenure.rate, time_run(key), now_,
                          policies().fair_share.half_life);
    };
    charge(*lane.inner);
    if (lane.outer != lane.inner) charge(*lane.outer);
    if (lane.is_preemptible()) preemptible_count_ += sign;

    Holding holding{.running = 1};
    for (const Share& share : attempt.allocation) {
        holding.add({share.cpus, std::ssize(share.gpus)});
        std::vector<Stay>& stays = stays_[share.node];
        if (sign < 0) {
            stays.erase(std::ranges::find(stays, key, &Stay::key));
            continue;
        }
        const auto& limit = job.request_at(position_of(key)).time_limit;
        const Duration end = tenure.since + (limit ? *limit + policies().grace : open_ended);
        stays.insert(std::ranges::upper_bound(stays, end, {}, &Stay::end),
                     {.end = end,
                      .expected_end = tenure.prediction ? tenure.since + *tenure.prediction : end,
                      .cpus = share.cpus - borrowed(key, share.node),
                      .memory = share.memory,
                      .adaptive = lane.is_adaptive(),
                      .plain = !attempt.paused && !lane.is_preemptible() && is_plain(share),
                      .key = key});
    }
    lane.queue->held.add(holding, sign);
    lane.held_by_user->add(holding, sign);
}

void Ledger::occupy_all(JobId id, std::int64_t sign) {
    for (const AttemptKey& key : attempts_of(id)) occupy(key, sign);
}

// A job is charged what it booked, whatever it used.
Bill Ledger::settle(const AttemptKey& key, const Result& result) {
    const Job& job = jobs_.at(key.job);
    const Lane& lane = job.lane();
    const Duration half_life = policies().fair_share.half_life;
    const Duration ran = result.usage.run_time.value_or(Duration{});
    const Consumption a_second = consumption(key);
    Bill bill{.payer = line_.payer_of(lane.owner), .queue = lane.owner.queue};
    bill.consumption.add(a_second, seconds_in(ran));
    if (result.usage.cpu) {
        bill.consumption.used_cpu_seconds = seconds_in(*result.usage.cpu);
        bill.consumption.measured_cpu_seconds = bill.consumption.cpu_seconds;
    }
    restore(bill.payer, a_second.charge * faded_seconds(ran, half_life),
            std::min(result.ended_at.value_or(now_.wall), now_.wall));
    bill.balance = lane.inner->settled(now_.wall, half_life);
    // One that was cut short says little of how long the next will take.
    if (result.usage.run_time && result.state != JobState::cancelled &&
        !attempts_.at(key).preemption) {
        predictor_.learn(lane.owner.user, job.kin(), job.request_at(position_of(key)), ran);
    }
    return bill;
}

void Ledger::restore(const Payer& payer, double balance, WallTime at) {
    const Duration half_life = policies().fair_share.half_life;
    line_.meter_of(payer).settle(balance, at, half_life);
    if (!payer.account.empty()) line_.meter_of({payer.account}).settle(balance, at, half_life);
}

}  // namespace rmgr
