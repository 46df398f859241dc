// Unix sockets at paths of any length. All are close-on-exec.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <string>
#include <utility>

#include "exec/system/system.hpp"

namespace rmgr {

// Replaces what is at `path` with a socket that only its owner can reach. Accepting never blocks.
UniqueFd listen_at(const std::string& path);
// The same for root, whom clients then find at the other end. Anybody can reach the socket. Only
// `owner`'s rights are used on the path, whose folder is that user's.
UniqueFd listen_for_all(const std::string& path, uid_t owner);
// Empty on failure, with the cause in errno: ECONNREFUSED means that the listener died.
UniqueFd connect_to(const std::string& path);
// A second address for the socket at `path`, in the kernel's abstract namespace, where nobody can
// delete it. Both are empty on failure. Only a listener of our own user is connected to.
UniqueFd listen_at_spare(const std::string& path);
UniqueFd connect_to_spare(const std::string& path);
// Empty on failure, with the cause in errno.
UniqueFd accept_from(int listener);

struct PeerIdentity {
    pid_t pid = 0;
    uid_t user = 0;
};
PeerIdentity peer_of(int socket);

}  // namespace rmgr
