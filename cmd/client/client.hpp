// A connection to a broker. It starts a broker if necessary, and reconnects after a crash.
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

// A Failure from the broker is thrown unchanged. An `unreachable` error means that the broker was
// stopped, or that none runs and none may be started. A `timeout` error means that the deadline
// passed.
class Client {
public:
    enum class Start : std::uint8_t { if_needed, never };

    explicit Client(Instance instance, Start start = Start::if_needed);
    // This is for a process that serves a running job. It uses the oldest protocol, which a broker
    // accepts before and after an upgrade.
    static Client for_running_job(Instance instance, Start start = Start::if_needed);

    [[nodiscard]] const Instance& instance() const { return instance_; }
    // Once a broker has answered, this is the node that we run on, unless that is the broker's own.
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

    // Use `send`, `await` and `reconnect` for a request that has several replies or must not be
    // repeated.
    template <class Request>
    Ref send(const Request& request, std::string_view payload = {}) {
        link().send(request, ++last_ref_, payload);
        link().flush();
        return last_ref_;
    }
    // Returns the next reply to `ref` and ignores all others. Returns nothing if the connection was
    // lost.
    std::optional<Frame> await(Ref ref, Deadline deadline = {});
    // Restarts a broker that has crashed, but never one that was stopped.
    void reconnect(Deadline deadline = {});
    // Connects only if a broker is running now.
    bool try_connect();
    // Throws an error with the broker's pid if the broker does not answer on a new connection.
    void require_answer();

    // Returns true if the broker's socket exists, which means a crash only if no broker is running.
    [[nodiscard]] bool has_crashed() const;

    // A caller with its own poll loop calls `link().fill()`, and then `next` until it returns
    // nothing. `next` handles Hello, Goodbye and Failure itself.
    Link& link();
    std::optional<Frame> next();

    // Connects for `stop`. If no broker runs, it removes the socket that a crash left, so that
    // waiting clients start no other.
    bool connect_to_stop();
    // Connects for `stop --cancel`. If necessary it starts a broker that launches nothing. Returns
    // false if there is no database.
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
    bool greeted_ = false;  // This is true once any broker has answered.
    message::Hello hello_;
    bool launching_ = true;
    UniqueFd start_lock_;
    Clock::time_point last_crash_;
    int crashes_in_a_row_ = 0;
    bool started_broker_ = false;
};

// Returns a value for Submit::token. Tokens rise with time, which keeps the broker's index cheap.
std::string new_token();

}  // namespace rmgr
