// Between the broker and a worker, besides the messages of stream.hpp. A worker passes those that
// name an attempt on to its executor, and back.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/attempt.hpp"
#include "core/machine.hpp"

namespace rmgr {

// Worker: its first message, once it has found all that earlier workers left behind.
struct WorkerHello {
    static constexpr std::string_view type = "worker_hello";
    std::int64_t protocol = 0;
    std::int64_t pid = 0;
    Machine machine;
    // Changes when the record of what was launched may have been lost, as in a reboot. While it
    // stays the same, an attempt that is not in `attempts` has never started.
    std::string epoch;
    // Every attempt that an executor accepted and whose result the broker has not yet stored.
    std::vector<AttemptKey> attempts;

    static void fields(auto& self, auto& visit) {
        visit("protocol", self.protocol);
        visit("pid", self.pid);
        visit("machine", self.machine);
        visit("epoch", self.epoch);
        visit("attempts", self.attempts);
    }
};

// Broker: sent once the attempt is on disk. One that the worker already knows is ignored.
struct LaunchOrder {
    static constexpr std::string_view type = "launch";
    Launch launch;

    static void fields(auto& self, auto& visit) { Launch::fields(self.launch, visit); }
};

// Broker: on each change, and again for every attempt of a WorkerHello.
struct WishOrder {
    static constexpr std::string_view type = "wish";
    AttemptKey key;
    Wish wish = Wish::run;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("wish", self.wish);
    }
};

struct SignalOrder {
    static constexpr std::string_view type = "deliver_signal";
    AttemptKey key;
    std::int64_t signal = 0;
    bool tree = false;  // every process, not only the first

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("signal", self.signal);
        visit("tree", self.tree);
    }
};

// Broker: answered by a ProgressReport, unless the attempt has ended.
struct ProgressQuery {
    static constexpr std::string_view type = "progress_query";
    AttemptKey key;

    static void fields(auto& self, auto& visit) { visit("key", self.key); }
};

struct ProgressReport {
    static constexpr std::string_view type = "progress_report";
    AttemptKey key;
    Progress progress;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("progress", self.progress);
    }
};

// Worker: once for each connection to a broker, until it is told ResultStored. For `run`, not
// before all output is acknowledged or the attempt is cancelled.
struct ResultReport {
    static constexpr std::string_view type = "result";
    AttemptKey key;
    Result result;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("result", self.result);
    }
};

// Broker: the attempt can be forgotten. Sent before the launches that take its place.
struct ResultStored {
    static constexpr std::string_view type = "result_stored";
    AttemptKey key;

    static void fields(auto& self, auto& visit) { visit("key", self.key); }
};

}  // namespace rmgr
