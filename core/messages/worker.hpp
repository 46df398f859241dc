// Messages between the broker and a worker, besides those of stream.hpp. The worker relays a
// message that names an attempt to or from that attempt's executor.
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

// The worker sends this first, once it has found everything that earlier workers left behind.
struct WorkerHello {
    static constexpr std::string_view type = "worker_hello";
    std::int64_t protocol = 0;
    std::int64_t pid = 0;
    Machine machine;
    // This changes when the record of launches may have been lost, as in a reboot. While it stays
    // the same, an attempt that is not in `attempts` has never started.
    std::string epoch;
    // This lists every attempt that an executor accepted and whose result the broker has not yet
    // stored.
    std::vector<AttemptKey> attempts;

    static void fields(auto& self, auto& visit) {
        visit("protocol", self.protocol);
        visit("pid", self.pid);
        visit("machine", self.machine);
        visit("epoch", self.epoch);
        visit("attempts", self.attempts);
    }
};

// The broker sends this once the attempt is on disk. The worker ignores one that it has already
// started.
struct LaunchOrder {
    static constexpr std::string_view type = "launch";
    Launch launch;
    // Nothing is booked yet for a prefetched attempt. It waits in the worker's queue to replace an
    // attempt of the same slot that ends while its desired state is `run`. A second order without
    // this flag starts it at once.
    bool prefetched = false;
    // The environment is the first `inherited` entries of the last order's, then those given here.
    std::int64_t inherited = 0;

    static void fields(auto& self, auto& visit) {
        Launch::fields(self.launch, visit);
        visit("ahead", self.prefetched);
        visit("inherited", self.inherited);
    }
};

// The broker sends this to take back every prefetched attempt that has not started.
struct RecallOrder {
    static constexpr std::string_view type = "recall";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// The broker sends this before it closes the connection, to show that it has not crashed.
struct ShutdownNotice {
    static constexpr std::string_view type = "dismissal";

    static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// The worker has forgotten these prefetched attempts, which never started. It sends this after a
// RecallOrder, or when none has started for a quarter of a second, and always after earlier
// results.
struct ReturnReport {
    static constexpr std::string_view type = "returned";
    std::vector<AttemptKey> attempts;

    static void fields(auto& self, auto& visit) { visit("attempts", self.attempts); }
};

// These are the CPUs for all jobs that are not pinned, and the set is never empty. The broker sends
// it after a WorkerHello, and on each change before the launches that the change makes room for.
struct SharedCpusOrder {
    static constexpr std::string_view type = "shared_cpus";
    RangeSet cpus;

    static void fields(auto& self, auto& visit) { visit("cpus", self.cpus); }
};

// The broker sends this after a WorkerHello and on a reload, if the machine has or had offer rules.
struct OfferOrder {
    static constexpr std::string_view type = "offer";
    OfferRules rules;

    static void fields(auto& self, auto& visit) { visit("rules", self.rules); }
};

// The worker sends this in answer to an OfferOrder, and on each change.
struct AvailabilityReport {
    static constexpr std::string_view type = "presence";
    std::optional<std::string> absence;  // This has the same meaning as in Node.
    bool pauses = false;  // The worker has paused its jobs itself, as it would without a broker.

    bool operator==(const AvailabilityReport&) const = default;

    static void fields(auto& self, auto& visit) {
        visit("absence", self.absence);
        visit("pauses", self.pauses);
    }
};

// The broker sends this on each change, and again for every attempt of a WorkerHello.
struct DesiredStateOrder {
    static constexpr std::string_view type = "wish";
    AttemptKey key;
    DesiredState desired_state = DesiredState::run;
    // The time, CPU time and warning of these limits replace those of the launch.
    std::optional<Limits> limits;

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

// The broker sends this, and gets a ProgressReport unless the attempt has ended.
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

// The worker sends this once on each connection to a broker, until it gets ResultStored. For `rmgr
// run` it first waits until all output is acknowledged or the attempt is cancelled.
struct ResultReport {
    static constexpr std::string_view type = "result";
    AttemptKey key;
    Result result;
    std::optional<AttemptKey> successor;  // This prefetched attempt has taken over the slot.
    std::optional<NodeOutcome> node_outcome;

    static void fields(auto& self, auto& visit) {
        visit("key", self.key);
        visit("result", self.result);
        visit("successor", self.successor);
        visit("aftermath", self.node_outcome);
    }
};

// The broker sends this when the worker may forget the attempt, before the launches that replace
// it.
struct ResultStored {
    static constexpr std::string_view type = "result_stored";
    AttemptKey key;

    static void fields(auto& self, auto& visit) { visit("key", self.key); }
};

}  // namespace rmgr
