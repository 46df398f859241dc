// Resources set aside for a time: for some users, or with none, for maintenance.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/pool/pool.hpp"

namespace rmgr {

// It is on one node. One that covers several is a list of these, with one id.
struct Reservation {
    std::int64_t id = 0;
    NodeId node = 0;
    WallTime begin;
    WallTime end;
    std::vector<std::string> users;
    bool whole = false;  // or else the amounts below
    std::int64_t cpus = 0;
    Bytes memory = 0;
    std::vector<std::string> gpus;
    std::string reason;

    [[nodiscard]] bool admits(std::string_view user) const;
    [[nodiscard]] bool overlaps(const Reservation& other) const;

    static void fields(auto& self, auto& visit) {
        visit("id", self.id);
        visit("node", self.node);
        visit("begin", self.begin);
        visit("end", self.end);
        visit("users", self.users);
        visit("whole", self.whole);
        visit("cpus", self.cpus);
        visit("memory_bytes", self.memory);
        visit("gpus", self.gpus);
        visit("reason", self.reason);
    }
};

// Picks its cards. Throws unless the node has all that it wants beside the `others`; a maintenance
// window may lie over anything.
void fit_among(Reservation& wanted, std::int64_t gpus, const NodeSpec& node,
               std::span<const Reservation> others);

}  // namespace rmgr
