#include "cmd/client/routed_connection.hpp"

#include <sys/socket.h>
#include <unistd.h>

namespace rmgr {
namespace {

// The process that should accept the connection may have died.
constexpr Duration accept_timeout = std::chrono::seconds{30};

Error connection_lost() {
    return {ErrorKind::unreachable, "the connection to the other machine broke"};
}

Link connect_with(const Instance& instance, const auto& request) {
    Client client = Client::for_running_job(instance);
    if (!client.await(client.send(request), Clock::now() + accept_timeout)) throw connection_lost();
    return std::move(client.link());
}

}  // namespace

RoutedConnection RoutedConnection::open(const Instance& instance, const message::OpenRoute& call) {
    return RoutedConnection{connect_with(instance, call)};
}

RoutedConnection RoutedConnection::accept(const Instance& instance, const std::string& line) {
    return RoutedConnection{connect_with(instance, message::AcceptRoute{line})};
}

void RoutedConnection::wait() {
    if (!open_) throw connection_lost();
    link_.wait();
    open_ = link_.fill();
    link_.flush();
}

// While we are sending, the only message that the other end can send is a Failure.
void RoutedConnection::flush() {
    link_.flush();
    open_ = open_ && link_.fill();
    for (;; wait()) {
        if (const auto frame = link_.next()) throw frame->as<message::Failure>().error();
        if (!open_) throw connection_lost();
        if (link_.unsent() == 0) return;
    }
}

Frame RoutedConnection::receive() {
    for (link_.flush();; wait()) {
        auto frame = link_.next();
        if (frame && frame->is<message::Failure>()) throw frame->as<message::Failure>().error();
        if (frame) return std::move(*frame);
    }
}

void RoutedConnection::fail(const Error& error) noexcept {
    try {
        link_.send(message::Failure::from(error));
        for (;;) receive();
    } catch (const std::exception&) {
        open_ = false;
    }
}

AttemptKey own_attempt() {
    const auto number = [](const char* name) {
        if (const auto value = parse_integer(variable(name).value_or(""))) return *value;
        throw Error{ErrorKind::usage, "this works only inside a job",
                    "try 'rmgr run --nodes 2 rmgr launch hostname'"};
    };
    return {number("RM_JOB_ID"), number("RM_TASK_ID"), number("RM_ATTEMPT")};
}

void serve_routed_connections(const std::function<Ref(Client&)>& subscribe,
                              const std::function<void(const message::IncomingRoute&)>& on_call) {
    const Instance instance = job_instance();
    for (;;) {
        retry_until_reachable([&] {
            Client client = Client::for_running_job(instance);
            const Ref ref = subscribe(client);
            while (const auto frame = client.await(ref)) {
                if (frame->is<message::IncomingRoute>())
                    on_call(frame->as<message::IncomingRoute>());
            }
        });
    }
}

}  // namespace rmgr
