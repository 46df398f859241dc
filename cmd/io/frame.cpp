// Reads and writes the header of a frame.
#include "cmd/io/frame.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>
#include <cstring>

namespace rmgr {
namespace {

struct Lengths {
    std::size_t json = 0;
    std::size_t payload = 0;
};

Lengths lengths_in(std::string_view bytes) {
    std::array<std::uint32_t, 2> header{};
    std::memcpy(header.data(), bytes.data(), frame_header_size);
    return {ntohl(header[0]), ntohl(header[1])};
}

}  // namespace

std::optional<std::size_t> Frame::size_of(std::string_view bytes, std::size_t max_size) {
    if (bytes.size() < frame_header_size) return std::nullopt;
    const Lengths lengths = lengths_in(bytes);
    const std::size_t size = frame_header_size + lengths.json + lengths.payload;
    if (size > max_size) {
        throw Error{ErrorKind::protocol,
                    fmt::format("a message of {} bytes is too large, or is not from rmgr", size),
                    fmt::format("the limit is {}", format_size(static_cast<Bytes>(max_size)))};
    }
    return size;
}

Frame::Frame(std::string_view bytes)
    : document_(bytes.substr(frame_header_size, lengths_in(bytes).json)),
      payload_(bytes.substr(frame_header_size + lengths_in(bytes).json)),
      size_(bytes.size()) {
    const JsonReader reader{json()};
    reader("type", type_);
    reader("ref", ref_);
    if (type_.empty()) throw Error{ErrorKind::protocol, "the message has no type"};
}

void finish_frame(std::string& out, std::size_t start, std::string_view payload) {
    const std::array header{
        htonl(static_cast<std::uint32_t>(out.size() - start - frame_header_size)),
        htonl(static_cast<std::uint32_t>(payload.size()))};
    std::memcpy(&out[start], header.data(), frame_header_size);
    out += payload;
}

}  // namespace rmgr
