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

// The delay lets a user's command start the broker, or stop the instance, first.
constexpr Duration restart_delay = 2s;
constexpr Duration healthy_lifetime = 1min;
constexpr std::int64_t max_restarts_in_a_row = 5;

bool was_stopped(const Instance& instance) {
    return !path_exists(instance.socket);
}

// A dying broker may still accept a connection, so only an answer counts.
bool is_answering(const Instance& instance) {
    Client client{instance, Client::Start::never};
    return client.try_connect() && client.await(client.send(message::Status{}));
}

// Waits out the delay. Returns false if the socket was removed or replaced meanwhile.
bool stays_down(const Instance& instance) {
    Loop loop;
    bool is_down = true;
    const PathWatcher watcher{loop, instance.socket, [&] {
                                  is_down = false;
                                  loop.stop();
                              }};
    if (was_stopped(instance) || is_answering(instance)) return false;
    Timer delay{loop, [&] { loop.stop(); }};
    delay.start(restart_delay);
    loop.run();
    return is_down;
}

}  // namespace

std::vector<std::string> restarter_arguments(const Instance& instance, std::int64_t restarts) {
    return {instance.state, instance.config, std::to_string(restarts)};
}

void become_restarter(std::span<const std::string> arguments, Duration broker_lifetime) {
    const std::int64_t restarts =
        broker_lifetime > healthy_lifetime ? 0 : parse_integer(arguments.back()).value_or(0);
    if (restarts >= max_restarts_in_a_row) {
        log_line("the broker keeps crashing, so it is not restarted; run 'rmgr start' to try again",
                 "restarter");
        return;
    }
    std::vector<std::string> words{"rmgr", std::string{restarter_role}};
    words.insert(words.end(), arguments.begin(), arguments.end());
    words.back() = std::to_string(restarts + 1);
    ::execv("/proc/self/exe", pointers_to(words).data());
}

int restarter_main(std::span<const std::string> arguments) {
    if (arguments.size() != 3) throw role_misused();
    set_process_name("rmgr-restarter");
    const Instance instance{arguments[0], arguments[1], arguments[0] + "/socket"};
    if (!stays_down(instance)) return 0;
    const UniqueFd lock = lock_file(instance.start_lock(), true);
    if (was_stopped(instance) || connect_to(instance.socket)) return 0;
    log_line("the broker has crashed; starting a new one", "restarter");
    return start_broker(instance, {.revivals = parse_integer(arguments[2]).value_or(1)}) ? 0 : 1;
}

}  // namespace rmgr
