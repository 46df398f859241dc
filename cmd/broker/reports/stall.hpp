// What the scheduler cannot know when it explains a wait: that it is not being run.
#pragma once

#include <optional>
#include <string>

#include "cmd/broker/books/books.hpp"

namespace rmgr {

inline std::optional<std::string> stall_of(const Job& job, const Books& books) {
    if (!books.ledger().next_task(job) || !books.shortage()) return std::nullopt;
    return "waits until the broker can write to its disk; 'rmgr status' has the remedy";
}

}  // namespace rmgr
