// Launch orders that share one copy of their environment, which is most of their size.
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
    LaunchOrder order;  // This order inherits all of `common`, and is not prefetched.

    // Returns the whole order, for an executor whose last launch had another environment.
    [[nodiscard]] LaunchOrder unpacked() const;
};

// A packer must see every order of a connection, in sequence.
class LaunchPacker {
public:
    // Throws a protocol error if the order inherits more than there is.
    PackedLaunch pack(LaunchOrder order);

private:
    // The last order's environment is the first of these two followed by the second.
    SharedEnvironment common_ = std::make_shared<const std::vector<std::string>>();
    std::vector<std::string> rest_;
};

// Makes `order` inherit the entries that it shares with `last`, and stores its environment in
// `last`.
void inherit_from(std::vector<std::string>& last, LaunchOrder& order);
// Turns `last` into the launch that `order` describes. Throws in the same case as `pack`.
void unpack_over(Launch& last, LaunchOrder order);

}  // namespace rmgr
