#include "cmd/client/restarter.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cmd/client/broker_start.hpp"
#include "cmd/client/client.hpp"
#include "cmd/io/log.hpp"
#include "cmd/io/loop.hpp"
#include "cmd/io/socket.hpp"
#include "core/base/text.hpp"
#include "core/job/roles.hpp"
#include "exec/process/clone.hpp"
#include "exec/process/self.hpp"
#include "exec/system/kernel_files.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// A command that comes meanwhile starts the broker, or stops the instance, itself.
constexpr Duration restart_delay = 2s;
constexpr Duration healthy_lifetime = 1min;
constexpr std::int64_t max_restarts_in_a_row = 5;

bool was_stopped(const Instance& instance) {
    return !path_exists(instance.socket);
}

// A dying broker may still take a connection, so only an answer counts.
bool is_served(const Instance& instance) {
    Client client{instance, Client::Start::never};
    return client.try_connect() && client.await(client.send(message::Status{}));
}

// False if the socket was removed or replaced meanwhile.
bool is_left_alone(const Instance& instance) {
    Loop loop;
    bool alone = true;
    const PathWatcher watcher{loop, instance.socket, [&] {
                                  alone = false;
                                  loop.stop();
                              }};
    if (was_stopped(instance) || is_served(instance)) return false;
    Timer delay{loop, [&] { loop.stop(); }};
    delay.start(restart_delay);
    loop.run();
    return alone;
}

}  // namespace

std::vector<std::string> restarter_arguments(const Instance& instance, std::int64_t revivals) {
    return {instance.state, instance.config, std::to_string(revivals)};
}

void become_restarter(std::span<const std::string> arguments, Duration broker_lifetime) {
    const std::int64_t revivals =
        broker_lifetime > healthy_lifetime ? 0 : parse_integer(arguments.back()).value_or(0);
    if (revivals >= max_restarts_in_a_row) {
        log_line("the broker keeps crashing, so it is left down; 'rmgr start' tries again",
                 "restarter");
        return;
    }
    std::vector<std::string> words{"rmgr", std::string{restarter_role}};
    words.insert(words.end(), arguments.begin(), arguments.end());
    words.back() = std::to_string(revivals + 1);
    ::execv("/proc/self/exe", pointers_to(words).data());
}

int restarter_main(std::span<const std::string> arguments) {
    if (arguments.size() != 3) throw Error{ErrorKind::usage, "this role is for rmgr's own use"};
    set_process_name("rmgr-restarter");
    const Instance instance{arguments[0], arguments[1], arguments[0] + "/socket"};
    if (!is_left_alone(instance)) return 0;
    const UniqueFd lock = lock_file(instance.start_lock(), true);
    if (was_stopped(instance) || connect_to(instance.socket)) return 0;
    log_line("the broker has crashed, so another is started", "restarter");
    return start_broker(instance, {.revivals = parse_integer(arguments[2]).value_or(1)}) ? 0 : 1;
}

}  // namespace rmgr
