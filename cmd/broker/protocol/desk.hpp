// All that the public protocol (docs/reference/protocol.md) needs of the broker.
#pragma once

#include <functional>

#include "cmd/api/instance/instance.hpp"
#include "cmd/broker/clients/caller.hpp"
#include "core/messages/operations.hpp"

namespace rmgr::protocol {

class EventFeed;
class ResourceFeed;

struct Desk {
    // To the handlers, and the permissions, that the command line's requests go through.
    std::function<void(const Caller&, message::Request)> request;
    std::function<void(const Caller&)> give_up_wait;
    EventFeed* events = nullptr;
    ResourceFeed* resources = nullptr;
    const Instance* instance = nullptr;
};

}  // namespace rmgr::protocol
