#include "cmd/api/wire/codec.hpp"

#include <type_traits>
#include <variant>

namespace rmgr {
namespace {

template <class Message>
bool decode_as(const Frame& frame, std::optional<message::Request>& request) {
    if (!frame.is<Message>()) return false;
    auto& message = std::get<Message>(request.emplace(std::in_place_type<Message>));
    JsonReader::read(frame.json(), message);
    if constexpr (requires { message.payload; }) message.payload = frame.payload();
    return true;
}

template <class... Messages>
std::optional<message::Request> decode_one_of(
    const Frame& frame, std::type_identity<std::variant<Messages...>> /*table*/) {
    std::optional<message::Request> request;
    static_cast<void>((decode_as<Messages>(frame, request) || ...));
    return request;
}

}  // namespace

std::optional<message::Request> decode_request(const Frame& frame) {
    return decode_one_of(frame, std::type_identity<message::Request>{});
}

void send_reply(Link& link, const message::Reply& reply, Ref ref) {
    std::visit(
        [&](const auto& message) {
            if constexpr (requires { message.payload; }) {
                link.send(message, ref, message.payload);
            } else {
                link.send(message, ref);
            }
        },
        reply);
}

}  // namespace rmgr
