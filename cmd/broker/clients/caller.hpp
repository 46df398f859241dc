// Who has asked the broker for something, and for what.
#pragma once

#include <any>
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

// A request on its way to a handler: a frame, or the message that a public request became.
class Letter {
public:
    Letter(const Frame& frame) : frame_(&frame) {}
    explicit Letter(std::any& message) : message_(&message) {}

    template <class Message>
    [[nodiscard]] bool is() const {
        return frame_ != nullptr ? frame_->is<Message>()
                                 : std::any_cast<Message>(message_) != nullptr;
    }
    // Only once.
    template <class Message>
    [[nodiscard]] Message as() const {
        return frame_ != nullptr ? frame_->as<Message>()
                                 : std::any_cast<Message>(std::move(*message_));
    }

private:
    const Frame* frame_ = nullptr;
    std::any* message_ = nullptr;
};

}  // namespace rmgr
