// TCP. Sockets never block, and are close-on-exec.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "exec/system/system.hpp"

namespace rmgr {

struct Address {
    std::string host;  // empty: every address of this machine
    std::string port;

    // `HOST:PORT`, `[::1]:PORT` or `:PORT`. Throws a usage error.
    static Address parse(std::string_view text);
    [[nodiscard]] std::string text() const;
};

// Both throw. The second only begins to connect, to the `turn`th of the host's addresses.
UniqueFd listen_on(const Address& address);
UniqueFd dial(const Address& address, std::size_t turn);
// Messages are small and gathered by their sender, so none should wait for more.
void send_promptly(int socket);
Address local_address(int socket);
// Those of IPv4 first. That of loopback is there only if there is no other.
std::vector<std::string> own_addresses();

}  // namespace rmgr
