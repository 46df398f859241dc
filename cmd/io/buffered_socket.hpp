// A stream socket with an input buffer and an output buffer, and optional TLS. No call blocks
// except `wait`. Frames, lines, HTTP, tunnels and splices all read and write their sockets through
// it.
#pragma once

#include <poll.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "cmd/io/tls.hpp"
#include "core/base/units.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

class BufferedSocket {
public:
    static constexpr std::size_t read_size = 64 * kib;

    explicit BufferedSocket(UniqueFd socket) : socket_(std::move(socket)) {}

    // This must be called before anything is queued or read.
    void secure(Tls tls) { tls_ = std::move(tls); }

    [[nodiscard]] int fd() const { return socket_.get(); }
    // Returns the events that `poll` should wait for.
    [[nodiscard]] pollfd interest() const {
        return {fd(), static_cast<short>(POLLIN | (unsent() > 0 ? POLLOUT : 0))};
    }
    // Blocks until `fill` or `flush` has something to do.
    void wait() const;

    // Reads at most `limit` bytes from the socket, and returns false at the end of the stream. With
    // TLS it may throw a protocol error, after which the socket must be closed.
    bool fill(std::size_t limit = read_size);
    // The view is valid until the next `fill` or `consume`.
    [[nodiscard]] std::string_view input() const { return input_.view(); }
    void consume(std::size_t count) { input_.consume(count); }

    void queue(std::string_view bytes) { output() += bytes; }
    // Writes as much as the socket takes, and returns how many bytes left the output buffer.
    std::size_t flush();
    [[nodiscard]] std::size_t unsent() const {
        return output_.view().size() + (tls_ && tls_->is_established() ? plaintext_.size() : 0);
    }
    // After a write has failed for good, `flush` discards all output. Input can still be read.
    [[nodiscard]] bool is_broken() const { return broken_; }

protected:
    // A subclass may append to this string, which saves it the copy that `queue` makes.
    std::string& output() { return tls_ ? plaintext_ : output_.bytes; }

private:
    struct Buffer {
        std::string bytes;
        std::size_t start = 0;

        [[nodiscard]] std::string_view view() const {
            return std::string_view{bytes}.substr(start);
        }
        void consume(std::size_t count);
    };

    UniqueFd socket_;
    Buffer input_;
    Buffer output_;
    std::optional<Tls> tls_;
    std::string plaintext_;  // This holds output that TLS has not encrypted yet.
    bool broken_ = false;
};

}  // namespace rmgr
