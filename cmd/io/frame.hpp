// A frame is two big-endian 32-bit lengths, a JSON object of the first length, and raw bytes of
// the second. The object's `type` names the message. A reply repeats its request's `ref`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "cmd/io/json.hpp"
#include "core/base/units.hpp"
#include "core/base/version.hpp"

namespace rmgr {

constexpr std::size_t frame_header_size = 8;
constexpr std::size_t max_frame_size = 32 * mib;

// This number matches a reply to its request. 0 means that there is none.
using Ref = std::int64_t;

class Frame {
public:
    // Returns the size of the frame that `bytes` starts with, or nothing if its header is not
    // complete. A frame of more than `max_size` bytes throws a protocol error.
    static std::optional<std::size_t> size_of(std::string_view bytes,
                                              std::size_t max_size = max_frame_size);
    // Throws a protocol error if the frame is malformed.
    explicit Frame(std::string_view bytes);

    [[nodiscard]] const std::string& type() const { return type_; }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] Ref ref() const { return ref_; }
    [[nodiscard]] const std::string& payload() const { return payload_; }
    [[nodiscard]] JsonValue json() const { return document_.root(); }

    template <class Message>
    [[nodiscard]] bool is() const {
        return type_ == Message::type;
    }

    template <class Message>
    [[nodiscard]] Message as() const {
        Message message{};
        JsonReader::read(json(), message);
        return message;
    }

private:
    JsonDocument document_;
    std::string type_;
    Ref ref_ = 0;
    std::string payload_;
    std::size_t size_;
};

// Fills in the header of the frame whose JSON is at the end of `out`, and appends the payload.
void finish_frame(std::string& out, std::size_t start, std::string_view payload);

template <class Message>
void append_frame(std::string& out, const Message& message, Ref ref = 0,
                  std::string_view payload = {}) {
    const std::size_t start = out.size();
    out.append(frame_header_size, '\0') += '{';
    JsonWriter writer{out, JsonWriter::Nulls::omit};
    writer("type", std::string_view{Message::type});
    if (ref != 0) writer("ref", ref);
    Message::fields(message, writer);
    out += '}';
    finish_frame(out, start, payload);
}

}  // namespace rmgr
