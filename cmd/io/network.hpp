// Opens TCP sockets, which are non-blocking and close-on-exec.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/address.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// Throws if the address cannot be resolved or bound.
UniqueFd listen_on(const Address& address);
// Starts to connect, or throws. A host may have several addresses, and `turn` selects one of them.
UniqueFd dial(const Address& address, std::size_t turn);
// Sets TCP_NODELAY. Senders already batch their messages, so the kernel should not delay them.
void set_no_delay(int socket);
Address local_address(int socket);
// Returns IPv4 addresses first. The loopback address is included only if there is no other.
std::vector<std::string> own_addresses();

}  // namespace rmgr
