// Frames over a socket that never blocks. The owner does the waiting, with poll or a Loop.
#pragma once

#include <poll.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "cmd/io/frame.hpp"
#include "cmd/io/tls.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class Link {
public:
    // `largest` limits the frames that come in.
    explicit Link(UniqueFd socket, std::size_t largest = largest_frame)
        : socket_(std::move(socket)), largest_(largest) {}

    // Before anything is sent or read.
    void secure(Tls tls) { tls_ = std::move(tls); }
    void set_largest(std::size_t largest) { largest_ = largest; }

    [[nodiscard]] int fd() const { return socket_.get(); }

    // For `poll`: what arrives, and room for what is unsent.
    [[nodiscard]] pollfd interest() const {
        return {fd(), static_cast<short>(POLLIN | (unsent() > 0 ? POLLOUT : 0))};
    }
    // Until `fill` or `flush` has something to do.
    void wait() const;

    // Only queues; `flush` writes.
    template <class Message>
    void send(const Message& message, Ref ref = 0, std::string_view payload = {}) {
        append_frame(tls_ ? unsealed_ : outgoing_, message, ref, payload);
    }
    // Writes what the socket will take. If the peer is gone that is dropped, and `fill` tells.
    void flush();
    [[nodiscard]] std::size_t unsent() const {
        return outgoing_.size() - sent_ + (tls_ && tls_->is_established() ? unsealed_.size() : 0);
    }

    // Reads some of what has arrived. False once the peer has closed and all is read. With TLS it
    // may throw like `next`.
    bool fill();
    // The next whole frame that was read. Throws a protocol error, after which the link is useless.
    std::optional<Frame> next();

private:
    UniqueFd socket_;
    std::size_t largest_;
    std::string incoming_;
    std::size_t consumed_ = 0;
    std::optional<Tls> tls_;
    std::string unsealed_;
    std::string outgoing_;
    std::size_t sent_ = 0;
};

// For a process that has no Loop. Empty if the link closes first.
std::optional<Frame> await_frame(Link& link);

}  // namespace rmgr
