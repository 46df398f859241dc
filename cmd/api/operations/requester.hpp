// The interface through which an operation sends its requests to the broker. The broker implements
// it for the public protocol, and cmd/client implements it for the command line.
#pragma once

#include <functional>
#include <utility>
#include <variant>

#include "core/messages/operations.hpp"

namespace rmgr::op {

template <class Value>
using Then = std::function<void(Value&)>;

class Requester {
public:
    Requester() = default;
    Requester(const Requester&) = delete;
    Requester& operator=(const Requester&) = delete;
    virtual ~Requester() = default;

    // Calls `then` later, never from inside this call. If the request fails, or `then` throws, the
    // whole operation fails with that error.
    template <class Message>
    void request(Message message, Then<typename Message::Reply> then) {
        send(std::move(message), [then = std::move(then)](message::Reply& reply) {
            then(std::get<typename Message::Reply>(reply));
        });
    }

    // The client's later operations must not change any job until the next reply has arrived.
    virtual void block_later_operations() {}
    // A long operation calls this between its steps, so that other clients are served meanwhile.
    virtual void yield(std::function<void()> next_step) { std::exchange(next_step, nullptr)(); }

private:
    virtual void send(message::Request request, Then<message::Reply> then) = 0;
};

}  // namespace rmgr::op
