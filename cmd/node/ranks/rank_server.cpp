#include "cmd/node/ranks/rank_server.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "cmd/client/routed_connection.hpp"
#include "cmd/node/ranks/step_host.hpp"
#include "exec/process/children.hpp"
#include "exec/process/self.hpp"

namespace rmgr {
namespace {

// Each packet on `wakeup` is the name of a routed connection that was opened for this step.
void run_host(const Instance& instance, int wakeup) {
    host_step(std::nullopt, wakeup, [&]() -> std::optional<Link> {
        std::array<char, 64> name{};
        if (::recv(wakeup, name.data(), name.size() - 1, 0) <= 0) return std::nullopt;
        try {
            return RoutedConnection::accept(instance, name.data()).take_link();
        } catch (const Error&) {
            return std::nullopt;  // the step controller connects again
        }
    });
}

}  // namespace

int rank_server_main(std::span<const std::string> /*arguments*/) {
    set_process_name("rmgr-ranks");
    // Every signal to the whole job, except TERM, is meant for its ranks.
    sigset_t others{};
    ::sigfillset(&others);
    ::sigdelset(&others, SIGTERM);
    ::pthread_sigmask(SIG_SETMASK, &others, nullptr);
    const Instance instance = job_instance();
    // A finished step keeps its entry here, so that it cannot be started twice.
    std::map<std::string, UniqueFd> wakeups;
    std::map<pid_t, std::string> hosts;
    const auto on_call = [&](const message::IncomingRoute& call) {
        for (pid_t ended = ::waitpid(-1, nullptr, WNOHANG); ended > 0;
             ended = ::waitpid(-1, nullptr, WNOHANG))
            wakeups[hosts.extract(ended).mapped()].reset();
        const auto [entry, is_new] = wakeups.try_emplace(call.request.topic);
        if (is_new) {
            ConnectedChild child =
                in_connected_child([&](int wakeup) { run_host(instance, wakeup); }, SOCK_SEQPACKET);
            hosts[child.pid] = call.request.topic;
            entry->second = std::move(child.socket);
        }
        ::send(entry->second.get(), call.route.data(), call.route.size(),
               MSG_NOSIGNAL | MSG_DONTWAIT);
    };
    serve_routed_connections(
        [](Client& client) { return client.send(message::RegisterEndpoint{own_attempt()}); },
        on_call);
}

}  // namespace rmgr
