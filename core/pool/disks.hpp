// Whether two machines see the same file at a path. It goes by their tables of mounts alone, so
// nothing is touched, and a server that hangs holds nobody up.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/path.hpp"

namespace rmgr {

struct Mount {
    std::string point;
    // On a network, the server's short name or else the source; otherwise the boot and the device.
    std::string volume;
    std::string root;  // the folder of that volume that appears at `point`
    bool networked = false;

    bool operator==(const Mount&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("point", self.point);
        visit("volume", self.volume);
        visit("root", self.root);
        visit("networked", self.networked);
    }
};

struct Disks {
    std::string host;                   // short, and in lower case
    std::vector<Mount> mounts;          // a later one covers an earlier
    std::vector<std::string> declared;  // folders that its config says are shared

    bool operator==(const Disks&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("host", self.host);
        visit("mounts", self.mounts);
        visit("declared", self.declared);
    }
};

// When in doubt it says no, which costs only a copy.
bool is_shared(const Disks& one, const Disks& other, std::string_view path);

}  // namespace rmgr
