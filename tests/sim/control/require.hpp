// Ends a simulation when an invariant does not hold.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

#include "core/job/attempt.hpp"

namespace rmgr::sim {

struct Violation : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline void require(bool holds, std::string_view invariant, std::string_view subject = {}) {
    if (!holds) throw Violation{fmt::format("expected that {}: {}", invariant, subject)};
}

inline void require(bool holds, std::string_view invariant, JobId job) {
    if (!holds) require(false, invariant, fmt::format("job {}", job));
}

inline void require(bool holds, std::string_view invariant, const AttemptKey& key) {
    if (holds) return;
    require(false, invariant, fmt::format("attempt {}.{}.{}", key.job, key.task, key.number));
}

}  // namespace rmgr::sim
