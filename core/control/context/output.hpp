// What the broker must send and do after a step. Everything here follows from committed state.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/control/context/input.hpp"

namespace rmgr::control {

// The order is dropped if the node's worker is not connected.
struct ToWorker {
    NodeId node = 0;
    WorkerOrder order;
};

struct ToClient {
    ClientId client = 0;
    std::int64_t ref = 0;
    message::Reply reply;
};

struct AcceptJoin {
    ConnectionId connection = 0;
    NodeId node = 0;
    Welcome welcome;
};

struct RefuseJoin {
    ConnectionId connection = 0;
    Error error;
};

// Without an error the worker is told nothing, and so it connects again.
struct DisconnectWorker {
    NodeId node = 0;
    std::optional<Error> error;
};

// From now on the broker copies bytes between these two clients, and reads no requests from them.
struct StartRelay {
    std::string route;
    ClientId one = 0;
    ClientId other = 0;
};

struct StopRelay {
    std::string route;
};

// The broker sends SIGCONT to this process.
struct ContinueProcess {
    std::int64_t pid = 0;
};

using Action =
    std::variant<AcceptJoin, RefuseJoin, DisconnectWorker, StartRelay, StopRelay, ContinueProcess>;

// The three lists are carried out in this order, so that no reply arrives before the signal or the
// recall that it reports.
struct Output {
    std::vector<ToWorker> orders;
    std::vector<ToClient> replies;
    std::vector<Action> actions;
    std::vector<std::string> log;  // These lines are for broker.log.

    bool ran_batch = false;
    bool has_events = false;
    // The next step is due at the earlier of these times, even if there is no input.
    std::optional<Duration> next_step;
    std::optional<WallTime> next_date;
    bool finished = false;  // The broker may exit now.
};

}  // namespace rmgr::control
