#include "core/policy/fair_share.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rmgr {
namespace {

// Usage does not decay when the clock is set back.
double fading(Duration passed, Duration half_life) {
    return passed <= Duration{} ? 1 : std::exp2(-seconds_in(passed) / seconds_in(half_life));
}

double ratio(std::int64_t part, std::int64_t whole) {
    return whole > 0 ? std::min(static_cast<double>(part) / static_cast<double>(whole), 1.0) : 0;
}

}  // namespace

double faded_seconds(Duration length, Duration half_life) {
    return (1 - fading(length, half_life)) * seconds_in(half_life) / std::numbers::ln2;
}

void Consumption::add(const Consumption& more, double times) {
    cpu_seconds += more.cpu_seconds * times;
    gpu_seconds += more.gpu_seconds * times;
    memory_byte_seconds += more.memory_byte_seconds * times;
    charge += more.charge * times;
    used_cpu_seconds += more.used_cpu_seconds * times;
    measured_cpu_seconds += more.measured_cpu_seconds * times;
}

std::optional<double> Consumption::cpu_efficiency() const {
    if (measured_cpu_seconds <= 0) return std::nullopt;
    return used_cpu_seconds / measured_cpu_seconds;
}

Consumption consumption_of(const Share& share, const NodeSpec& node, const QueueSettings& queue,
                           const FairShareSettings& settings) {
    Consumption use{.cpu_seconds = static_cast<double>(share.cpus),
                    .memory_byte_seconds = static_cast<double>(share.memory)};
    const std::vector<Gpu>& gpus = node.graph->topology().gpus;
    for (const std::string& id : share.gpus) {
        const auto gpu = std::ranges::find(gpus, id, &Gpu::id);
        use.gpu_seconds +=
            share.gpu_memory && gpu != gpus.end() ? ratio(*share.gpu_memory, gpu->memory) : 1;
    }
    const double for_memory =
        ratio(share.memory, node.capacity.memory) * static_cast<double>(node.capacity.cpus);
    use.charge = std::max(use.cpu_seconds, for_memory) +
                 use.gpu_seconds * static_cast<double>(settings.gpu_cost);
    if (queue.preempt) use.charge *= 1 - queue.discount;
    return use;
}

double UsageMeter::running(Duration now, Duration half_life) const {
    if (rate_ == 0) return 0;
    return running_ * fading(now - running_at_, half_life) +
           rate_ * faded_seconds(now - running_at_, half_life);
}

void UsageMeter::add_running(double rate, Duration ran, Now now, Duration half_life) {
    running_ = std::max(running(now.steady, half_life) + rate * faded_seconds(ran, half_life), 0.0);
    running_at_ = now.steady;
    rate_ += rate;
    if (rate_ < 1e-9) rate_ = 0;  // Rounding errors must not add up.
}

double UsageMeter::charged(WallTime now, Duration half_life) const {
    return charged_ * fading(now - charged_at_, half_life);
}

void UsageMeter::charge(double amount, WallTime at, Duration half_life) {
    charged_ = charged(at, half_life) + amount * fading(charged_at_ - at, half_life);
    charged_at_ = std::max(charged_at_, at);
}

double UsageMeter::usage(Now now, Duration half_life) const {
    return charged(now.wall, half_life) + running(now.steady, half_life);
}

}  // namespace rmgr
