#include "core/schedule/policy.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace rmgr {

std::optional<Fault> QueueSettings::fault() const {
    if (default_time == Duration{})
        return Fault{"default_time", "is zero", "leave it out for no limit"};
    if (max_time && default_time > max_time)
        return Fault{"default_time", "is longer than max_time", "shorten it"};
    if (preempt_signal && !preempt) {
        return Fault{"preempt_signal", "is for a preemptible queue",
                     R"(add preempt = "pause" or preempt = "requeue")"};
    }
    return std::nullopt;
}

std::optional<Fault> Policies::fault() const {
    if (fair_share.half_life < std::chrono::seconds{1})
        return Fault{"fair_share.half_life", "is under a second",
                     "to do without, set enabled = false"};
    if (scheduler.ageing == Duration{})
        return Fault{"scheduler.ageing", "is zero", R"(that would be policy = "easy")"};
    const std::string& name = scheduler.default_queue;
    if (name == default_queue || queues.contains(name)) return std::nullopt;
    return Fault{"scheduler.default_queue",
                 fmt::format("is {}, which is no queue", in_quotes(name)),
                 fmt::format("add a table [queues.{}]", printable(name))};
}

}  // namespace rmgr
