// Who has asked the broker for something, and for what.
#pragma once

#include <cstdint>
#include <memory>

#include "cmd/broker/clients/person.hpp"
#include "cmd/io/frame.hpp"

namespace rmgr {

using ClientId = std::int64_t;

// Where a reply goes. The client may be gone by then.
struct Caller {
    ClientId client = 0;
    Ref ref = 0;
    // By the socket's credentials; null for the broker itself.
    std::shared_ptr<const Person> person;
};

}  // namespace rmgr
