#include "cmd/client/service.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/api/instance/join_token.hpp"
#include "cmd/api/instance/system_options.hpp"
#include "cmd/client/client.hpp"
#include "cmd/io/socket.hpp"
#include "core/base/text.hpp"
#include "exec/process/children.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"
#include "exec/system/systemd.hpp"

namespace rmgr {
namespace {

SystemOptions recorded_options(const Instance& instance) {
    if (auto options = SystemOptions::load(instance)) return std::move(*options);
    throw Error{ErrorKind::refused,
                fmt::format("{} is missing", printable(instance.start_options())),
                "start it with 'rmgr broker --system --user NAME', which writes that file"};
}

bool answers(const Instance& instance) {
    Client client{instance, Client::Start::never};
    return client.try_connect() &&
           (is_joined_worker(instance) || client.await(client.send(message::Status{})));
}

void start_directly(const Instance& instance, const SystemOptions& options) {
    UniqueFd log;
    {
        const ActingAs service{options.service_account().uid};
        log.reset(::open(instance.broker_log().c_str(),
                         O_RDWR | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC, 0600));
    }
    const off_t start = ::lseek(log.get(), 0, SEEK_END);
    const Child broker =
        spawn_self(options.command_for(instance), std::array{-1, log.get(), log.get()});
    while (!await_readable(broker.pidfd.get(), Clock::now() + std::chrono::milliseconds{5})) {
        if (answers(instance)) return;
    }
    ::waitpid(broker.pid, nullptr, 0);
    if (answers(instance)) return;  // Another command has started it first.
    ::lseek(log.get(), start, SEEK_SET);
    throw Error{ErrorKind::refused,
                std::string{options.join ? "the worker" : "the broker"} +
                    " did not start: " + printable(trim(read_all(log.get()).value_or("")))};
}

}  // namespace

std::string unit_path(const char* unit) {
    return std::string{"/etc/systemd/system/"} + unit;
}

bool is_run_by_systemd(const Instance& instance) {
    return instance.state == system_instance().state && systemd_is_running() &&
           path_exists(unit_path(broker_unit));
}

void systemctl(const std::vector<std::string>& words) {
    std::vector<std::string> command{"systemctl", "--quiet"};
    command.insert(command.end(), words.begin(), words.end());
    if (run_program(command) == 0) return;
    throw Error{ErrorKind::refused, fmt::format("'systemctl {}' failed", join(words, " ")),
                "'journalctl -u rmgr' shows why"};
}

void start_service(const Instance& instance) {
    require_root("start a shared instance");
    is_run_by_systemd(instance) ? systemctl({"start", broker_unit})
                                : start_directly(instance, recorded_options(instance));
}

bool stop_worker(const Instance& instance) {
    if (instance.shared) require_root("stop this machine's worker");
    const UniqueFd socket = connect_to(instance.socket);
    if (!socket) return false;
    const UniqueFd process = open_pidfd(peer_of(socket.get()).pid);
    send_signal(process.get(), SIGTERM);
    if (process) await_readable(process.get());
    return true;
}

void restart_service(const Instance& instance) {
    require_root("restart a shared instance");
    if (is_run_by_systemd(instance)) {
        systemctl({"restart", broker_unit});
        return;
    }
    const SystemOptions options = recorded_options(instance);
    if (options.join) {
        stop_worker(instance);
    } else if (Client client{instance, Client::Start::never}; client.try_connect()) {
        client.require_answer();
        client.stop({.restarting = true});
    }
    start_directly(instance, options);
}

}  // namespace rmgr
