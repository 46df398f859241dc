// Frames over a socket that never blocks. The owner does the waiting, with poll or a Loop.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "cmd/wire/frame.hpp"
#include "exec/system.hpp"

namespace rmgr {

class Link {
public:
    // `largest` limits the frames that come in.
    explicit Link(UniqueFd socket, std::size_t largest = largest_frame)
        : socket_(std::move(socket)), largest_(largest) {}

    [[nodiscard]] int fd() const { return socket_.get(); }

    // Only queues; `flush` writes.
    template <class Message>
    void send(const Message& message, Ref ref = 0, std::string_view payload = {}) {
        append_frame(outgoing_, message, ref, payload);
    }
    // Writes what the socket will take. If the peer is gone that is dropped, and `fill` tells.
    void flush();
    [[nodiscard]] std::size_t unsent() const { return outgoing_.size() - sent_; }

    // Reads some of what has arrived. False once the peer has closed and all is read.
    bool fill();
    // The next whole frame that was read. Throws a protocol error, after which the link is useless.
    std::optional<Frame> next();

private:
    UniqueFd socket_;
    std::size_t largest_;
    std::string incoming_;
    std::size_t consumed_ = 0;
    std::string outgoing_;
    std::size_t sent_ = 0;
};

}  // namespace rmgr
