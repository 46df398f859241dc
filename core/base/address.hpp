// A TCP address, as a user writes it.
#pragma once

#include <string>
#include <string_view>

namespace rmgr {

struct Address {
    std::string host;  // An empty host means every address of this machine.
    std::string port;

    // Accepts `HOST:PORT`, `[::1]:PORT` or `:PORT`, and otherwise throws a usage error.
    static Address parse(std::string_view text);
    [[nodiscard]] std::string text() const;
};

}  // namespace rmgr
