// A reservation sets resources aside for some users. One without users is a maintenance window.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/pool/pool.hpp"

namespace rmgr {

// This is the part on one node. The parts of a reservation on several nodes have the same id.
struct Reservation {
    std::int64_t id = 0;
    NodeId node = 0;
    WallTime begin;
    WallTime end;
    std::vector<std::string> users;
    bool whole = false;  // If false, only the amounts below are reserved.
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

// Chooses the GPUs of `wanted`. Throws unless the node has room for it beside the `others`. A
// maintenance window may overlap anything.
void fit_among(Reservation& wanted, std::int64_t gpus, const NodeSpec& node,
               std::span<const Reservation> others);

}  // namespace rmgr
