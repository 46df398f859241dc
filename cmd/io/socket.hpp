// Opens Unix sockets at paths of any length. All of them are close-on-exec.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <string>
#include <utility>

#include "exec/system/system.hpp"

namespace rmgr {

// Replaces the file at `path` with a non-blocking socket that only its owner can connect to.
UniqueFd listen_at(const std::string& path);
// Does the same for a process that runs as root, with a socket that any user can connect to. The
// folder belongs to `owner`, so only that user's rights are used on the path.
UniqueFd listen_for_all(const std::string& path, uid_t owner);
// On failure the result is empty and errno is set. ECONNREFUSED means that the listener has died.
UniqueFd connect_to(const std::string& path);
// These two use a second address for `path` in the kernel's abstract namespace, where nobody can
// delete it. The result is empty on failure, and if the listener belongs to another user.
UniqueFd listen_at_abstract(const std::string& path);
UniqueFd connect_to_abstract(const std::string& path);
// On failure the result is empty and errno is set.
UniqueFd accept_from(int listener);

struct PeerIdentity {
    pid_t pid = 0;
    uid_t user = 0;
};
PeerIdentity peer_of(int socket);

}  // namespace rmgr
