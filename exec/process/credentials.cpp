#include "exec/process/credentials.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

namespace rmgr {
namespace {

Credentials credentials_of(const std::string& process, gid_t group,
                           const std::vector<gid_t>& groups) {
    Credentials found{group, RangeSet{group}};
    for (const gid_t each : groups) {
        // AFS gives each login its own group in this range, which is not one of the user's real
        // groups.
        if (each >> 24U != 'A') found.groups.add(each);
    }
    struct stat mounts{};
    struct stat root{};
    if (::stat(fmt::format("/proc/{}/ns/mnt", process).c_str(), &mounts) == 0 &&
        ::stat(fmt::format("/proc/{}/root", process).c_str(), &root) == 0)
        found.view = fmt::format("{} {} {}", mounts.st_ino, root.st_dev, root.st_ino);
    return found;
}

}  // namespace

Credentials own_credentials() {
    std::vector<gid_t> groups(static_cast<std::size_t>(std::max(::getgroups(0, nullptr), 0)));
    if (::getgroups(static_cast<int>(groups.size()), groups.data()) < 0) groups.clear();
    return credentials_of("self", ::getegid(), groups);
}

Credentials credentials_of_peer(int socket) {
    ucred peer{.gid = ::getegid()};
    socklen_t size = sizeof peer;
    ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    std::vector<gid_t> groups;
    size = 0;
    // The first call only learns the size, unless there are no groups.
    if (::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size) != 0 && errno == ERANGE) {
        groups.resize(size / sizeof(gid_t));
        if (::getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0)
            groups.clear();
    }
    return credentials_of(std::to_string(peer.pid), peer.gid, groups);
}

}  // namespace rmgr
