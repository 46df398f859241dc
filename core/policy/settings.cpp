#include "core/policy/settings.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace rmgr {

std::optional<ConfigProblem> QueueSettings::fault() const {
    if (default_time == Duration{})
        return ConfigProblem{"default_time", "is zero", "leave it out for no limit"};
    if (max_time && default_time > max_time)
        return ConfigProblem{"default_time", "is longer than max_time", "shorten it"};
    if (preempt_signal && !preempt) {
        return ConfigProblem{"preempt_signal", "works only in a preemptible queue",
                             R"(add preempt = "pause" or preempt = "requeue")"};
    }
    return std::nullopt;
}

std::optional<ConfigProblem> Policies::fault() const {
    if (fair_share.half_life < std::chrono::seconds{1})
        return ConfigProblem{"fair_share.half_life", "is under a second",
                             "to turn fair share off, set enabled = false"};
    if (scheduler.ageing == Duration{})
        return ConfigProblem{"scheduler.ageing", "is zero",
                             R"(for that behaviour, set policy = "easy")"};
    const std::string& name = scheduler.default_queue;
    if (name == default_queue || queues.contains(name)) return std::nullopt;
    return ConfigProblem{"scheduler.default_queue",
                         fmt::format("is {}, but there is no such queue", in_quotes(name)),
                         fmt::format("add a table [queues.{}]", printable(name))};
}

}  // namespace rmgr
