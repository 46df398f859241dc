#include "core/job/attempt.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rmgr {

std::optional<std::string> exit_text(const Result& result) {
    if (result.reason == Reason::exit)
        return fmt::format("exited with {}", result.exit_code.value_or(0));
    if (result.reason != Reason::signal) return std::nullopt;
    return fmt::format("was killed by signal {}", result.signal.value_or(0));
}

const Share& share_on(const Allocation& allocation, NodeId node) {
    return *std::ranges::find(allocation, node, &Share::node);
}

}  // namespace rmgr
