// A broker's socket carries either our own frames or the public protocol's lines of JSON. A
// client's first byte tells which: no frame is large enough to start with `{`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace rmgr {

enum class Framing : std::uint8_t { frames, lines };

// Returns nothing until the client has sent a byte or has closed. It consumes no input.
std::optional<Framing> framing_of(int socket);

// This is the form of an error in the public protocol.
struct PublicError {
    ErrorKind code = ErrorKind::refused;
    std::string message;
    std::optional<std::string> hint;

    static PublicError from(const Error& error);
    static void fields(auto& self, auto& visit) {
        visit("code", self.code);
        visit("message", self.message);
        visit("hint", self.hint);
    }
};

// Returns a complete reply line. The tag must already be JSON.
std::string error_line(const Error& error, std::string_view tag = "null");

}  // namespace rmgr
