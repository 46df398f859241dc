// Credentials are what decides, besides the user id, which files a process can see and use.
#pragma once

#include <cstdint>
#include <string>

#include "core/base/range_set.hpp"

namespace rmgr {

struct Credentials {
    std::int64_t group = 0;
    RangeSet groups;   // `group` is among them
    std::string view;  // names its mount namespace and its root folder; empty if /proc hides them

    bool operator==(const Credentials&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("group", self.group);
        visit("groups", self.groups);
        visit("view", self.view);
    }
};

Credentials own_credentials();
// Returns the credentials of the process that has connected to this Unix socket.
Credentials credentials_of_peer(int socket);

}  // namespace rmgr
