// Launches whose environment, which is most of their size, is kept once for all that share it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/launch/launch.hpp"
#include "core/messages/worker.hpp"

namespace rmgr {

using SharedEnvironment = std::shared_ptr<const std::vector<std::string>>;

struct PackedLaunch {
    SharedEnvironment common;
    LaunchOrder order;  // inherits all of `common`, and is not ahead

    // For an executor whose last launch had another environment.
    [[nodiscard]] LaunchOrder unpacked() const;
};

// Must see every order of a connection, in order.
class LaunchPacker {
public:
    // Throws a protocol error if the order inherits more than there is.
    PackedLaunch pack(LaunchOrder order);

private:
    // The last order's environment is the one, then the other.
    SharedEnvironment common_ = std::make_shared<const std::vector<std::string>>();
    std::vector<std::string> rest_;
};

// Has `order` inherit what it shares with the environment `last`, which then becomes its own.
void inherit_from(std::vector<std::string>& last, LaunchOrder& order);
// Makes `last` the launch that `order` stands for. Throws like `pack`.
void unpack_over(Launch& last, LaunchOrder order);

}  // namespace rmgr
