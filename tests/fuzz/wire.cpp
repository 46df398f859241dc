// All that a user's process or another machine can send: a client's requests, an agent's reports,
// and what a worker says. Each is either refused with an Error, or can be written out and read
// again.
#include "cmd/io/frame.hpp"
#include "cmd/node/executor/job_agent.hpp"
#include "cmd/node/ranks/step_messages.hpp"
#include "core/messages/dialects.hpp"
#include "core/messages/gpus.hpp"
#include "core/messages/jobs.hpp"
#include "core/messages/nested.hpp"
#include "core/messages/pilots.hpp"
#include "core/messages/pool.hpp"
#include "core/messages/resources.hpp"
#include "core/messages/routes.hpp"
#include "core/messages/scheduling.hpp"
#include "core/messages/stream.hpp"
#include "core/messages/submitting.hpp"
#include "core/messages/tokens.hpp"
#include "core/messages/worker.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace {

using namespace rmgr;

template <class Message>
void read_as(const Frame& frame) {
    Message message;
    if (!frame.is<Message>() || !is_accepted([&] { message = frame.as<Message>(); })) return;
    std::string written;
    append_frame(written, message);
    require(Frame{written}.is<Message>());
    if constexpr (std::same_as<Message, message::Submit>) {
        if (is_accepted([&] { complete(message.job); }))
            is_accepted([&] { transfer_list_of(message.job, 1, sole_task, {}); });
    } else if constexpr (std::same_as<Message, Join>) {
        static_cast<void>(message.introduction.settings.worker.fault());
        static_cast<void>(message.introduction.settings.offer.fault());
    } else if constexpr (std::same_as<Message, WorkerHello>) {
        attributes_of(message.machine);
        is_shared(message.machine.disks, message.machine.disks, "/home/a");
    }
}

template <class... Messages>
void read_as_any(std::string_view bytes) {
    std::optional<Frame> frame;
    is_accepted([&] {
        const auto size = Frame::size_of(bytes);
        if (size && *size <= bytes.size()) frame.emplace(bytes.substr(0, *size));
    });
    if (frame) (read_as<Messages>(*frame), ...);
}

void read_frame(std::string_view bytes) {
    using namespace message;
    read_as_any<Hello, Submit, SubmitMany, Rows, Attach, List, Inspect, Change, DrainChange, Select,
                Wait, Events, Prune, Stop, Resources, Why, UsageQuery, Reserve, Unreserve,
                StreamData, StreamAck, Resize, AgentReport, MakeToken, RevokeToken, GiveUp,
                OpenRoute, RegisterEndpoint, IncomingRoute, AcceptRoute, LogData, LogWritten, Join,
                Welcome, Ping, TunnelOpen, WorkerHello, AvailabilityReport, ResultReport,
                ReturnReport, GpuReadings, Step, StepSignals, RankEnded, message::RegisterNested,
                SiteListed, SubmitterReport, ControlSite, RegisterBorrower, OfferQuery, TaskStates>(
        bytes);
}

}  // namespace

void fuzz(const std::string& input) {
    read_frame(input);
    // And as the JSON of a frame whose header is right.
    std::string framed = std::string(frame_header_size, '\0') + input;
    finish_frame(framed, 0, {});
    read_frame(framed);
}
