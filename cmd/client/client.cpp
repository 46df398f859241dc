#include "cmd/client/client.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "cmd/client/broker_start.hpp"
#include "cmd/client/broker_wait.hpp"
#include "cmd/io/socket.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/launch/environment.hpp"
#include "core/messages/routes.hpp"
#include "exec/cgroup/login_session.hpp"
#include "exec/process/processes.hpp"
#include "exec/system/kernel_files.hpp"
#include "exec/system/ownership.hpp"

namespace rmgr {
namespace {

using namespace std::chrono_literals;

// After this many crashes in quick succession, our own request is probably what kills the broker.
constexpr int most_crashes_in_a_row = 100;
constexpr Duration crash_interval = 500ms;
// A command inside a job waits this long for a process outside to restart a crashed broker.
constexpr Duration restart_timeout_inside_job = 30s;
// A new command waits this long for a shared instance to finish a restart.
constexpr Duration restart_timeout_for_service = 5s;
constexpr Duration greeting_timeout = 10s;

Error timed_out() {
    return {ErrorKind::timeout, "the time ran out"};
}

}  // namespace

Client::Client(Instance instance, Start start) : instance_(std::move(instance)), start_(start) {}

Client Client::for_running_job(Instance instance, Start start) {
    Client client{std::move(instance), start};
    client.protocol_ = oldest_protocol_version;
    return client;
}

bool Client::has_crashed() const {
    return path_exists(instance_.socket);
}

UniqueFd Client::lock_starts() const {
    const PrivateFiles private_files;
    return lock_file(instance_.start_lock(), true);
}

Error Client::no_broker() const {
    if (instance_.shared) {
        return {ErrorKind::unreachable,
                fmt::format("the shared instance at {} {}", printable(instance_.socket),
                            greeted_ ? "was stopped" : "is not running"),
                "root starts it with 'rmgr start'; '--instance personal' gives you a queue of your "
                "own"};
    }
    if (greeted_ && !path_exists(instance_.socket)) {
        return {ErrorKind::unreachable, "the broker was stopped", "'rmgr start' starts it again"};
    }
    return {ErrorKind::unreachable,
            fmt::format("no broker is running at {}{}", printable(instance_.socket),
                        has_crashed() ? ": the last one crashed, or the machine went down" : ""),
            instance_.borrowed && !variable(no_start_variable)
                ? "run 'rmgr start' outside any job, with RM_URI not set"
                : "'rmgr start' starts one"};
}

// The first answer comes from the outer broker, and the second from the nested instance's proxy.
void Client::connect_through_outer() {
    Client outer{*instance_.outer, Start::never};
    const auto deadline = Clock::now() + greeting_timeout;
    if (!outer.await(outer.send(message::OpenRoute{message::RoutePurpose::instance, instance_.job}),
                     deadline) ||
        !outer.await(0, deadline))
        throw no_broker();
    link_.emplace(std::move(outer.link()));
    link_->send(message::Hello{protocol_, std::string{version()}});
}

bool Client::try_connect() {
    link_.reset();
    goodbye_.reset();
    if (instance_.outer) {
        connect_through_outer();
        return true;
    }
    UniqueFd socket = connect_to_broker(instance_);
    if (!socket) {
        if (errno == ENOENT || errno == ECONNREFUSED || errno == ENOTDIR) return false;
        const Error cause = system_failure("cannot reach " + printable(instance_.socket));
        if (!instance_.shared && owner_of_file(instance_.state) == ::geteuid()) {
            throw Error{ErrorKind::unreachable, cause.what(),
                        fmt::format("if the state folder is read-only, run 'chmod -R u+rwX {}'",
                                    shell_word(instance_.state))};
        }
        throw Error{ErrorKind::unreachable, cause.what(),
                    instance_.shared ? "'rmgr doctor' checks the permissions"
                                     : "only its owner can use an instance"};
    }
    // The listener is checked before anything is sent, because a request carries our environment.
    const uid_t listener = peer_of(socket.get()).user;
    if (instance_.shared && listener != 0) {
        throw Error{ErrorKind::unreachable,
                    fmt::format("the socket {} was opened by {}, not by root",
                                printable(instance_.socket), user_name_of(listener)),
                    "nothing was sent to it; tell an admin"};
    }
    if (!instance_.shared && listener != ::geteuid()) {
        throw Error{ErrorKind::unreachable,
                    fmt::format("the broker at {} is another user's", printable(instance_.socket)),
                    "only its owner can use an instance"};
    }
    link_.emplace(std::move(socket));
    link_->send(message::Hello{protocol_, std::string{version()}});
    return true;
}

void Client::require_answer() {
    link().flush();
    require_answer_on(instance_, link().fd());
}

void Client::count_crash() {
    const auto now = Clock::now();
    crashes_in_a_row_ =
        now - std::exchange(last_crash_, now) > crash_interval ? 1 : crashes_in_a_row_ + 1;
    if (crashes_in_a_row_ < most_crashes_in_a_row) return;
    throw Error{ErrorKind::unreachable, "the broker keeps dying",
                fmt::format("see {}", printable(instance_.broker_log()))};
}

// A broker started from inside a job would be ended with that job.
void Client::await_other_start(Deadline deadline) {
    const auto give_up =
        Clock::now() + (instance_.shared && !enclosing_job(instance_) ? restart_timeout_for_service
                                                                      : restart_timeout_inside_job);
    for (Duration pause = 5ms; !try_connect(); pause = std::min<Duration>(pause * 2, 1s)) {
        if (!path_exists(instance_.socket) || !(instance_.shared || enclosing_job(instance_)))
            throw no_broker();
        if (!greeted_ && Clock::now() > give_up) throw no_broker();
        if (deadline && Clock::now() >= *deadline) throw timed_out();
        std::this_thread::sleep_for(pause);
    }
}

void Client::connect_or_start(Deadline deadline, bool only_if_crashed) {
    const UniqueFd held_for_restart = std::move(start_lock_);
    if (try_connect()) {
        // The broker may have been started from a desktop session that logs out before this one
        // does.
        if (start_ == Start::if_needed && !instance_.borrowed)
            hold_session_for(peer_of(link_.value().fd()).pid);
        return;
    }
    if (start_ == Start::never && !held_for_restart && launching_) throw no_broker();
    if (instance_.borrowed) {
        await_other_start(deadline);
        return;
    }
    // Only a crash leaves the socket behind.
    if (only_if_crashed && !path_exists(instance_.socket)) throw no_broker();

    const PrivateFiles private_files;
    prepare_state(instance_);
    const UniqueFd lock = held_for_restart ? UniqueFd{} : lock_file(instance_.start_lock(), true);
    while (!try_connect()) {
        if (only_if_crashed && !path_exists(instance_.socket)) throw no_broker();
        count_crash();
        started_broker_ = start_broker(instance_, {.launching = launching_}) || started_broker_;
    }
}

void Client::reconnect(Deadline deadline) {
    const bool stopped = goodbye_ && !goodbye_->restarting;
    link_.reset();
    if (stopped && greeted_) {
        if (instance_.shared) throw no_broker();
        throw Error{ErrorKind::unreachable, "the broker was stopped",
                    "'rmgr start' starts it again"};
    }
    count_crash();
    connect_or_start(deadline, greeted_);
}

Link& Client::link() {
    if (!link_) connect_or_start({}, false);
    return *link_;  // NOLINT(bugprone-unchecked-optional-access): connected, or thrown
}

std::optional<Frame> Client::next() {
    while (auto frame = link().next()) {
        if (frame->is<message::Hello>()) {
            greeted_ = true;
            hello_ = frame->as<message::Hello>();
        } else if (frame->is<message::Goodbye>()) {
            goodbye_ = frame->as<message::Goodbye>();
        } else if (frame->is<message::Failure>()) {
            const auto failure = frame->as<message::Failure>();
            // An `unreachable` without a ref comes from a worker that has lost the broker. The
            // worker then closes the connection, and we reconnect as after a crash.
            if (failure.kind != ErrorKind::unreachable || frame->ref() != 0 || !greeted_)
                throw failure.error();
        } else {
            crashes_in_a_row_ = 0;
            return frame;
        }
    }
    return std::nullopt;
}

std::optional<Frame> Client::await(Ref ref, Deadline deadline) {
    for (bool open = true;;) {
        while (auto frame = next()) {
            if (frame->ref() == ref) return frame;
        }
        if (!open) return std::nullopt;
        link().flush();
        pollfd source = link().interest();
        if (!poll_broker(instance_, {&source, 1}, deadline)) throw timed_out();
        open = link().fill();
    }
}

bool Client::connect_to_stop() {
    if (try_connect()) return true;
    // RM_URI may name any file, so only a socket in a real state folder is removed.
    if (!has_crashed() || instance_.socket != instance_.state + "/socket" ||
        !path_exists(instance_.broker_lock())) {
        return false;
    }
    const UniqueFd starts = lock_starts();
    do {
        if (const UniqueFd lock = claim_instance(instance_)) {
            ::unlink(instance_.socket.c_str());
            return false;
        }
    } while (!try_connect());
    return true;
}

bool Client::start_to_cancel() {
    if (try_connect()) return true;
    if (instance_.shared) throw no_broker();
    if (!path_exists(instance_.database())) return false;
    launching_ = false;
    connect_or_start({}, false);
    return true;
}

message::Goodbye Client::stop(const message::Stop& request) {
    if (request.restarting && instance_.borrowed && !instance_.shared) {
        throw Error{ErrorKind::refused,
                    "a broker found through RM_URI cannot be restarted from here",
                    "run 'rmgr restart' outside any job"};
    }
    for (;;) {
        const pid_t broker = peer_of(link().fd()).pid;
        const UniqueFd process = open_pidfd(broker);
        // Waiting clients would start the next broker themselves, perhaps from an older binary.
        if (request.restarting && !instance_.shared && path_exists(instance_.state))
            start_lock_ = lock_starts();
        await(send(request));
        if (process && !instance_.outer) await_readable(process.get());
        link_.reset();
        greeted_ = false;
        if (goodbye_) return *goodbye_;
        // The broker crashed instead of stopping, and only another broker can finish the
        // cancelling.
        if (request.restarting || !(request.cancel ? start_to_cancel() : connect_to_stop())) {
            return {.restarting = request.restarting};
        }
    }
}

std::string new_token() {
    return fmt::format("{:011x}{}", wall_time().time_since_epoch().count(), random_hex(8));
}

}  // namespace rmgr
