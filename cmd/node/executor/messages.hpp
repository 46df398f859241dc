// Messages between a worker and an executor, apart from those that the worker only forwards.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/job/attempt.hpp"

namespace rmgr {

// An executor is started as `rmgr --role=executor SPOOL NAME`, with these descriptors. Its worker
// has already connected.
constexpr int executor_listener_fd = 3;
constexpr int executor_journal_fd = 4;
constexpr int executor_helper_fd = 5;  // only on a shared instance

// Executors outlive an upgrade, so their messages have a version of their own.
constexpr std::int64_t executor_protocol_version = 1;

// The executor sends this first to every worker but the one that started it. Unstored results
// follow.
struct ExecutorHello {
    static constexpr std::string_view type = "executor_hello";
    std::int64_t protocol = 0;
    std::vector<AttemptKey> attempts;

    static void fields(auto& self, auto& visit) {
        visit("protocol", self.protocol);
        visit("attempts", self.attempts);
    }
};

// The worker sends this when the broker has stored these results, if possible together with the
// next launch.
struct ForgetOrder {
    static constexpr std::string_view type = "forget";
    std::vector<AttemptKey> attempts;

    static void fields(auto& self, auto& visit) { visit("attempts", self.attempts); }
};

// The executor sends this when it has applied a SharedCpusOrder.
struct MoveReport {
    static constexpr std::string_view type = "moved";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// Parsing a message as this type reads only the attempt that it is about.
struct AboutAttempt {
    AttemptKey key;

    static void fields(auto& self, auto& visit) { visit("key", self.key); }
};

}  // namespace rmgr
