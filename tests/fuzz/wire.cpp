// All that a user's process or another machine can send: a client's requests, an agent's reports,
// and what a worker says. Each is either refused with an Error, or can be written out and read
// again.
#include "cmd/io/frame.hpp"
#include "cmd/node/executor/job_agent.hpp"
#include "cmd/node/ranks/step_messages.hpp"
#include "core/messages/gpus.hpp"
#include "core/messages/operations.hpp"
#include "core/messages/pool.hpp"
#include "core/messages/routes.hpp"
#include "core/messages/stream.hpp"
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

template <class... Requests>
void read_as_request(std::string_view bytes,
                     std::type_identity<std::variant<Requests...>> /*all*/) {
    read_as_any<Requests...>(bytes);
}

void read_frame(std::string_view bytes) {
    using namespace message;
    read_as_request(bytes, std::type_identity<message::Request>{});
    read_as_any<Hello, AgentReport, IncomingRoute, LogData, Join, Welcome, Ping, TunnelOpen,
                WorkerHello, AvailabilityReport, ResultReport, ReturnReport, GpuReadings, Step,
                StepSignals, RankEnded>(bytes);
}

}  // namespace

void fuzz(const std::string& input) {
    read_frame(input);
    // And as the JSON of a frame whose header is right.
    std::string framed = std::string(frame_header_size, '\0') + input;
    finish_frame(framed, 0, {});
    read_frame(framed);
}
