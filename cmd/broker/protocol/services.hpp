// The parts of the broker that the public protocol (docs/reference/protocol.md) uses.
#pragma once

#include <functional>

#include "cmd/api/instance/instance.hpp"
#include "core/control/context/input.hpp"
#include "core/messages/operations.hpp"

namespace rmgr::protocol {

using control::Caller;

class EventFeed;
class ResourceFeed;

struct BrokerServices {
    control::Inbox inbox;
    EventFeed* events = nullptr;
    ResourceFeed* resources = nullptr;
    const Instance* instance = nullptr;
};

}  // namespace rmgr::protocol
