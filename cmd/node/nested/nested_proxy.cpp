#include "cmd/node/nested/nested_proxy.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "cmd/client/routed_connection.hpp"
#include "cmd/io/socket.hpp"
#include "cmd/io/splice.hpp"
#include "exec/process/children.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

// The client waits for our Done, so none of its own bytes have been read when the splice begins.
void forward(const std::string& name, const Instance& instance) {
    RoutedConnection connection = RoutedConnection::accept(job_instance(), name);
    UniqueFd broker = connect_to(instance.socket);
    if (!broker) {
        connection.fail({ErrorKind::unreachable, "the broker inside the job is not running"});
        return;
    }
    connection.send(message::Done{});
    Link link = std::move(connection).take_link();
    link.flush();
    Loop loop;
    const Splice splice{loop, UniqueFd{::dup(link.fd())}, std::move(broker), [&] { loop.stop(); }};
    loop.run();
}

}  // namespace

std::optional<std::vector<NodeAllocation>> register_with_parent(
    const message::RegisterNested& registration) {
    try {
        Client parent = Client::for_running_job(job_instance(), Client::Start::never);
        if (!parent.try_connect()) return std::nullopt;
        return parent.call(registration, Clock::now() + std::chrono::seconds{10}).nodes;
    } catch (const Error&) {
        return std::nullopt;
    }
}

pid_t start_nested_proxy(const message::RegisterNested& registration, const Instance& instance) {
    return in_child([&] {
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        detach_from_terminal();
        set_process_name("rmgr-proxy");
        for (const int signal : {SIGCHLD, SIGPIPE}) static_cast<void>(std::signal(signal, SIG_IGN));
        serve_routed_connections(
            [&](Client& parent) {
                parent.call(registration);
                return parent.send(
                    message::RegisterEndpoint{registration.key, registration.folder});
            },
            [&](const message::IncomingRoute& call) {
                in_child([&] { forward(call.route, instance); });
            });
    });
}

}  // namespace rmgr
