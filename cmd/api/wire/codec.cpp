#include "cmd/api/wire/codec.hpp"

#include <type_traits>
#include <variant>

namespace rmgr {
namespace {

template <class Message, class Variant>
bool decode_as(const Frame& frame, std::optional<Variant>& result) {
    if (!frame.is<Message>()) return false;
    auto& message = std::get<Message>(result.emplace(std::in_place_type<Message>));
    JsonReader::read(frame.json(), message);
    if constexpr (requires { message.payload; }) message.payload = frame.payload();
    return true;
}

template <class... Messages>
auto decode_one_of(const Frame& frame, std::type_identity<std::variant<Messages...>> /*table*/) {
    std::optional<std::variant<Messages...>> result;
    static_cast<void>((decode_as<Messages>(frame, result) || ...));
    return result;
}

void send_one_of(Link& link, const auto& variant, Ref ref) {
    std::visit(
        [&](const auto& message) {
            if constexpr (requires { message.payload; }) {
                link.send(message, ref, message.payload);
            } else {
                link.send(message, ref);
            }
        },
        variant);
}

}  // namespace

std::optional<message::Request> decode_request(const Frame& frame) {
    return decode_one_of(frame, std::type_identity<message::Request>{});
}

void send_reply(Link& link, const message::Reply& reply, Ref ref) {
    send_one_of(link, reply, ref);
}

std::optional<WorkerReport> decode_report(const Frame& frame) {
    return decode_one_of(frame, std::type_identity<WorkerReport>{});
}

void send_order(Link& link, const WorkerOrder& order) {
    send_one_of(link, order, 0);
}

}  // namespace rmgr
