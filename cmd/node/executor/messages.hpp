// Between a worker and an executor, besides the messages that the worker passes on.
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
constexpr int executor_helper_fd = 5;  // on a shared instance

// Executors outlive an upgrade, so their messages have a version of their own.
constexpr std::int64_t executor_protocol_version = 1;

// Executor: its first message on every later connection. The results that are due follow.
struct ExecutorHello {
    static constexpr std::string_view type = "executor_hello";
    std::int64_t protocol = 0;
    std::vector<AttemptKey> attempts;

    static void fields(auto& self, auto& visit) {
        visit("protocol", self.protocol);
        visit("attempts", self.attempts);
    }
};

// Worker: the broker has stored these results. It rides with the next launch if one comes soon.
struct ForgetOrder {
    static constexpr std::string_view type = "forget";
    std::vector<AttemptKey> attempts;

    static void fields(auto& self, auto& visit) { visit("attempts", self.attempts); }
};

// Executor: it has obeyed a SharedCpusOrder.
struct MoveReport {
    static constexpr std::string_view type = "moved";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// Reads only which attempt a message is about.
struct AboutAttempt {
    AttemptKey key;

    static void fields(auto& self, auto& visit) { visit("key", self.key); }
};

}  // namespace rmgr
