// Between the broker and a worker, besides the messages of stream.hpp. A worker passes those that
// name an attempt on to its executor, and back.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/node_settings.hpp"
#include "core/job/attempt.hpp"
#include "core/launch/launch.hpp"
#include "core/pool/machine.hpp"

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

// Broker: sent once the attempt is on disk. One that the worker has already started is ignored.
struct LaunchOrder {
    static constexpr std::string_view type = "launch";
    Launch launch;
    // Nothing is booked for it yet. It waits at the worker, in order, to take over from an attempt
    // of the same slot that ends while its wish is `run`. A second order without this starts it at
    // once.
    bool prefetched = false;
    // The environment is the first `inherited` entries of the last order's, then those given here.
    std::int64_t inherited = 0;

    static void fields(auto& self, auto& visit) {
        Launch::fields(self.launch, visit);
        visit("ahead", self.prefetched);
        visit("inherited", self.inherited);
    }
};

// Broker: gives up every attempt that still waits ahead.
struct RecallOrder {
    static constexpr std::string_view type = "recall";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// Broker: it is about to close the connection, and has not crashed.
struct Dismissal {
    static constexpr std::string_view type = "dismissal";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// Worker: these waited ahead, never started, and are forgotten. Sent after a RecallOrder, or
// unasked when none has had its turn for a quarter of a second; always after the results that came
// before.
struct ReturnReport {
    static constexpr std::string_view type = "returned";
    std::vector<AttemptKey> attempts;

    static void fields(auto& self, auto& visit) { visit("attempts", self.attempts); }
};

// Broker: the CPUs for jobs that are not pinned, running ones included. Sent after a WorkerHello,
// and on each change before the launches that it makes room for. Never empty.
struct SharedCpusOrder {
    static constexpr std::string_view type = "shared_cpus";
    RangeSet cpus;

    static void fields(auto& self, auto& visit) { visit("cpus", self.cpus); }
};

// Broker: after a WorkerHello and on a reload, if the machine has rules or had any.
struct OfferOrder {
    static constexpr std::string_view type = "offer";
    OfferRules rules;

    static void fields(auto& self, auto& visit) { visit("rules", self.rules); }
};

// Worker: in answer to that, and on each change.
struct Presence {
    static constexpr std::string_view type = "presence";
    std::optional<std::string> absence;  // as in Node
    bool pauses = false;  // the worker has paused its jobs, as it would with no broker

    bool operator==(const Presence&) const = default;

    static void fields(auto& self, auto& visit) {
        visit("absence", self.absence);
        visit("pauses", self.pauses);
    }
};

// Broker: on each change, and again for every attempt of a WorkerHello.
struct DesiredStateOrder {
    static constexpr std::string_view type = "wish";
    AttemptKey key;
    DesiredState desired_state = DesiredState::run;
    std::optional<Limits> limits;  // its time, CPU time and warning replace those of the launch

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("wish", self.desired_state);
        visit("limits", self.limits);
    }
};

struct SignalOrder {
    static constexpr std::string_view type = "deliver_signal";
    AttemptKey key;
    std::int64_t signal = 0;
    SignalReach reach = SignalReach::first;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("signal", self.signal);
        visit("reach", self.reach);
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
    std::optional<AttemptKey> successor;  // waited ahead, and has taken over its slot
    std::optional<NodeOutcome> node_outcome;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("result", self.result);
        visit("successor", self.successor);
        visit("aftermath", self.node_outcome);
    }
};

// Broker: the attempt can be forgotten. Sent before the launches that take its place.
struct ResultStored {
    static constexpr std::string_view type = "result_stored";
    AttemptKey key;

    static void fields(auto& self, auto& visit) { visit("key", self.key); }
};

}  // namespace rmgr
