// What the control plane is told at each step, besides the time.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/control/context/user.hpp"
#include "core/messages/operations.hpp"
#include "core/messages/worker_protocol.hpp"

namespace rmgr::control {

using ClientId = std::int64_t;
// The connection of a remote worker that has not joined yet.
using ConnectionId = std::int64_t;

// The sender of a request, and the address of its reply. The client may be gone by then.
struct Caller {
    ClientId client = 0;
    std::int64_t ref = 0;  // The client chose this number to match the reply to its request.
    std::shared_ptr<const User> user;
};

struct ClientRequest {
    Caller caller;
    message::Request request;
};

// The client no longer wants the answer to the Wait that it sent as this caller.
struct WaitCancelled {
    Caller caller;
};

struct ClientGone {
    ClientId client = 0;
};

// The `rmgr run` of a job that an earlier broker accepted has exited.
struct RunClientExited {
    JobId job = 0;
};

struct RouteClosed {
    std::string route;
};

struct JoinRequest {
    ConnectionId connection = 0;
    Join join;
};

// The report must have passed `validate_report`.
struct FromWorker {
    NodeId node = 0;
    WorkerReport report;
};

// The worker's connection has ended, and the control plane did not ask for that.
struct WorkerGone {
    NodeId node = 0;
    std::string cause;
};

// These children of the broker are now stopped by a signal.
struct ChildrenStopped {
    std::vector<StoppedProcess> processes;
};

// The broker's process is asked to end, for example by a signal.
struct Shutdown {
    message::Stop stop;
};

// The broker has work of its own for the next commit.
struct CommitWanted {};

using Input =
    std::variant<ClientRequest, WaitCancelled, ClientGone, RunClientExited, RouteClosed,
                 JoinRequest, FromWorker, WorkerGone, ChildrenStopped, Shutdown, CommitWanted>;
// Queues an input for the next step.
using Inbox = std::function<void(Input)>;

}  // namespace rmgr::control
