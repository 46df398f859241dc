// A buffered socket that carries frames. Its owner does the waiting, with `poll` or a Loop.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "cmd/io/buffered_socket.hpp"
#include "cmd/io/frame.hpp"

namespace rmgr {

class Link : public BufferedSocket {
public:
    // An incoming frame of more than `max_size` bytes is a protocol error.
    explicit Link(UniqueFd socket, std::size_t max_size = max_frame_size)
        : BufferedSocket(std::move(socket)), max_size_(max_size) {}

    void set_max_frame_size(std::size_t max_size) { max_size_ = max_size; }

    // The message is only queued here. `flush` writes it.
    template <class Message>
    void send(const Message& message, Ref ref = 0, std::string_view payload = {}) {
        append_frame(output(), message, ref, payload);
    }

    // Takes the next whole frame from the input. After a protocol error the link must be closed.
    std::optional<Frame> next();

private:
    std::size_t max_size_;
};

// Blocks until a frame arrives, and returns nothing if the link closes first.
std::optional<Frame> await_frame(Link& link);

}  // namespace rmgr
