#include "cmd/node/worker/offer_monitor.hpp"

#include <ctime>

namespace rmgr {
namespace {

using namespace std::chrono_literals;

constexpr Duration interval = 1s;
// Several busy samples are needed, so that a brief burst of other work pauses no job.
constexpr int busy_samples_needed = 3;
constexpr Duration default_idle_time = 30s;

}  // namespace

void OfferMonitor::configure(OfferRules rules) {
    rules_ = std::move(rules);
    check(true);
}

bool OfferMonitor::is_busy() {
    const auto now = Clock::now();
    if (!last_sample_ || now - last_sample_->first >= interval / 2) {
        const Duration used = cpu_time_outside(jobs_);
        if (const auto last = std::exchange(last_sample_, {{now, used}})) {
            const double load =
                std::chrono::duration<double>(used - last->second) / (now - last->first);
            busy_samples_ = load > rules_.max_load ? busy_samples_ + 1 : 0;
            if (busy_samples_ >= busy_samples_needed)
                busy_until_ = now + rules_.idle.value_or(default_idle_time);
            measured_ = measured_ || busy_samples_ % busy_samples_needed == 0;
        }
    }
    return now < busy_until_;
}

std::optional<std::string> OfferMonitor::why_unavailable() {
    const bool busy = rules_.max_load && is_busy();
    if (rules_.idle && input_.idle_time(rules_.devices) < *rules_.idle)
        return "is in use by its owner";
    if (busy) return "is busy with other work";
    if (rules_.on_mains && is_on_battery()) return "is on battery";
    if (rules_.hours.empty()) return std::nullopt;
    const std::time_t now = std::time(nullptr);
    std::tm date{};
    ::localtime_r(&now, &date);
    if (rules_.within_hours(date.tm_wday, (date.tm_hour * 60) + date.tm_min)) return std::nullopt;
    return "is not offered at this hour";
}

void OfferMonitor::check(bool announce) {
    AvailabilityReport now{why_unavailable()};
    now.pauses = now.absence && rules_.otherwise == WhenInUse::pause;
    if (!now.absence && rules_.max_load && !measured_) now.absence = "is measuring its load";
    if (rules_.any()) next_check_.start(interval);
    if (std::exchange(presence_, now) != now || announce) changed_();
}

}  // namespace rmgr
