// Decides whether two machines see the same file at a path. Only their mount tables are compared,
// so a file server that hangs delays nobody.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/path.hpp"

namespace rmgr {

struct Mount {
    std::string point;
    // A network mount has its server's short name or its source here, and a local one its boot and
    // device.
    std::string volume;
    std::string root;  // This folder of the volume appears at `point`.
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
    std::string host;                   // This is the short host name, in lower case.
    std::vector<Mount> mounts;          // A later mount hides an earlier one.
    std::vector<std::string> declared;  // The config says that these folders are shared.

    bool operator==(const Disks&) const = default;
    static void fields(auto& self, auto& visit) {
        visit("host", self.host);
        visit("mounts", self.mounts);
        visit("declared", self.declared);
    }
};

// Returns false when in doubt, because that costs only a copy.
bool is_shared(const Disks& one, const Disks& other, std::string_view path);

}  // namespace rmgr
