// TCP. Sockets never block, and are close-on-exec.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// Both throw. The second only begins to connect, to the `turn`th of the host's addresses.
UniqueFd listen_on(const Address& address);
UniqueFd dial(const Address& address, std::size_t turn);
// Messages are small and gathered by their sender, so none should wait for more.
void send_promptly(int socket);
Address local_address(int socket);
// Those of IPv4 first. That of loopback is there only if there is no other.
std::vector<std::string> own_addresses();

}  // namespace rmgr
