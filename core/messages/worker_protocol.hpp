// The table of everything that the broker and a worker that has joined say to each other.
#pragma once

#include <variant>

#include "core/messages/gpus.hpp"
#include "core/messages/pool.hpp"
#include "core/messages/stopped.hpp"
#include "core/messages/stream.hpp"
#include "core/messages/worker.hpp"

namespace rmgr {

using WorkerOrder = std::variant<LaunchOrder, DesiredStateOrder, RecallOrder, SignalOrder,
                                 ResultStored, SharedCpusOrder, OfferOrder, GpuQuery, ProgressQuery,
                                 Pong, StreamData, StreamAck, StreamRewind, Resize>;

using WorkerReport =
    std::variant<ResultReport, ReturnReport, WorkerHello, GpusFound, AvailabilityReport, Ping,
                 GpuReadings, StoppedExecutors, ProgressReport, StreamData, StreamAck, HaltReport>;

}  // namespace rmgr
