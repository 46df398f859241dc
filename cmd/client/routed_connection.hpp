// A routed connection joins two processes of one user, on any machines, through the broker.
#pragma once

#include <functional>
#include <thread>

#include "cmd/client/client.hpp"
#include "core/messages/routes.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {

// Every call blocks. It throws `unreachable` if the connection breaks, and rethrows a Failure that
// the other end sends.
class RoutedConnection {
public:
    static RoutedConnection open(const Instance& instance, const message::OpenRoute& call);
    static RoutedConnection accept(const Instance& instance, const std::string& line);

    template <class Message>
    void send(const Message& message, std::string_view payload = {}) {
        link_.send(message, 0, payload);
        if (link_.unsent() > batch_size) flush();
    }
    void flush();
    Frame receive();
    // Sends the error to the other end, and waits until that end has closed the connection.
    void fail(const Error& error) noexcept;
    Link take_link() && { return std::move(link_); }

private:
    static constexpr std::size_t batch_size = 128 * kib;

    explicit RoutedConnection(Link link) : link_(std::move(link)) {}
    void wait();

    Link link_;
    bool open_ = true;
};

// Returns the attempt that this process belongs to. Throws a usage error outside a job.
AttemptKey own_attempt();

// Repeats `action` for as long as it fails only because the other end cannot be reached.
auto retry_until_reachable(const auto& action) {
    for (Backoff backoff;;) {
        try {
            return action();
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::unreachable && error.kind() != ErrorKind::timeout) throw;
        }
        std::this_thread::sleep_for(backoff.next());
    }
}

// Serves the routed connections of the job that this process is part of, through every restart of
// the broker. `subscribe` sends the RegisterEndpoint request on each new connection to the broker.
[[noreturn]] void serve_routed_connections(
    const std::function<Ref(Client&)>& subscribe,
    const std::function<void(const message::IncomingRoute&)>& on_call);

}  // namespace rmgr
