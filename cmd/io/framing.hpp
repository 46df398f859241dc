// A broker's socket carries either our own frames or the public protocol's lines of JSON. A
// client's first byte tells which: no frame is large enough to start with `{`.
#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "cmd/io/loop.hpp"
#include "core/base/error.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

enum class Framing : std::uint8_t { frames, lines };

// Consumes nothing. Not set until the client has said something, or has left.
std::optional<Framing> framing_of(int socket);

// An error as the public protocol has it.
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
// A whole reply. `tag` is JSON.
std::string error_line(const Error& error, std::string_view tag = "null");

// Tells clients that are not let in why, each in its own framing.
class Rebuffs {
public:
    explicit Rebuffs(Loop& loop) : loop_(&loop) {}

    void turn_away(UniqueFd socket, const Error& why);

private:
    struct Silent {
        UniqueFd socket;
        std::optional<Error> why;
        std::optional<FdWatcher> watcher;
    };
    void dismiss(std::list<Silent>::iterator client);

    Loop* loop_;
    std::list<Silent> silent_;
};

}  // namespace rmgr
