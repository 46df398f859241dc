// A connection to a broker that starts one if need be, and outlives its crashes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cmd/api/instance/instance.hpp"
#include "cmd/io/link.hpp"
#include "core/messages/jobs.hpp"
#include "core/messages/submitting.hpp"
#include "exec/system/polling.hpp"
#include "exec/system/system.hpp"

namespace rmgr {

// Errors: a Failure from the broker is thrown as it is; `unreachable` means that there is no broker
// and none may be started, or that it was stopped; `timeout` that the deadline passed.
class Client {
public:
    enum class Start : std::uint8_t { if_needed, never };

    explicit Client(Instance instance, Start start = Start::if_needed);
    // For a process that serves a running job. A broker that has not been upgraded accepts it too.
    static Client for_running_job(Instance instance, Start start = Start::if_needed);

    [[nodiscard]] const Instance& instance() const { return instance_; }
    // Once a broker has answered: the node that we are on, unless that is the broker's own.
    [[nodiscard]] const std::optional<std::string>& node() const { return hello_.node; }
    [[nodiscard]] bool is_pooled() const { return hello_.pooled; }
    [[nodiscard]] bool started_broker() const { return started_broker_; }

    // Sends a request and returns its first reply. It is sent again if the broker crashes or
    // restarts meanwhile, so it must be safe to repeat.
    template <class Request>
    Request::Reply call(const Request& request, Deadline deadline = {}) {
        for (;;) {
            if (const auto reply = await(send(request), deadline)) {
                return reply->template as<typename Request::Reply>();
            }
            reconnect(deadline);
        }
    }

    // The parts of `call`, for requests that are answered more than once or must not be repeated.
    template <class Request>
    Ref send(const Request& request, std::string_view payload = {}) {
        link().send(request, ++last_ref_, payload);
        link().flush();
        return last_ref_;
    }
    // The next reply to `ref`, passing over all else. Empty if the connection was lost.
    std::optional<Frame> await(Ref ref, Deadline deadline = {});
    // After a lost connection: restarts a broker that crashed, never one that was stopped.
    void reconnect(Deadline deadline = {});
    // Connects only if a broker is running now.
    bool try_connect();
    // On a new connection: throws, naming the broker's pid, if it is frozen.
    void require_answer();

    // Whether the last broker left its socket behind. Meaningful while none is running.
    [[nodiscard]] bool has_crashed() const;

    // For a caller with a poll loop of its own: `link().fill()`, then `next` until it is empty.
    // `next` deals with Hello, Goodbye and Failure.
    Link& link();
    std::optional<Frame> next();

    // Connects for `stop`. If no broker runs, it removes the socket that a crash left, so that
    // waiting clients start no other.
    bool connect_to_stop();
    // Connects for `stop --cancel`. If need be it starts a broker that launches nothing. False if
    // there is no database.
    bool start_to_cancel();
    // Returns once the broker and its worker have exited.
    message::Goodbye stop(const message::Stop& request);

private:
    void connect_or_start(Deadline deadline, bool only_if_crashed);
    void connect_through_outer();
    void await_other_start(Deadline deadline);
    [[nodiscard]] UniqueFd lock_starts() const;
    void count_crash();
    [[nodiscard]] Error no_broker() const;

    Instance instance_;
    Start start_;
    std::int64_t protocol_ = protocol_version;
    std::optional<Link> link_;
    Ref last_ref_ = 0;
    std::optional<message::Goodbye> goodbye_;
    bool greeted_ = false;  // some broker has answered
    message::Hello hello_;
    bool launching_ = true;
    UniqueFd start_lock_;
    Clock::time_point last_crash_;
    int crashes_in_a_row_ = 0;
    bool started_broker_ = false;
};

// For Submit::token. Tokens rise with time, which keeps the broker's index of them cheap.
std::string new_token();

}  // namespace rmgr
