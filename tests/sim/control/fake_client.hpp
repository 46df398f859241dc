// A process that talks to the broker. Like the real commands, it connects again and repeats its
// requests when it loses its connection.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/control/context/input.hpp"
#include "tests/sim/control/timers.hpp"

namespace rmgr::sim {

struct World;
class FakeWorker;

struct Login {
    std::string user;
    FakeWorker* machine = nullptr;
};

class FakeClient : public std::enable_shared_from_this<FakeClient> {
public:
    using Script = std::function<void(FakeClient&)>;
    using Handler = std::function<void(FakeClient&, const message::Reply&)>;

    // `script` runs on each new connection, until the client exits.
    static std::shared_ptr<FakeClient> start(World& world, Login login, Script script);
    // Starts a client that exits after the first reply to this request.
    static std::shared_ptr<FakeClient> ask(World& world, Login login, message::Request request,
                                           Handler handler = {});
    FakeClient(World& world, Login login, Script script)
        : world_(&world), login_(std::move(login)), script_(std::move(script)) {}

    // `handler` gets every reply to this request.
    void send(message::Request request, Handler handler = {});
    void cancel_last_wait();
    void exit();
    void exit_after(Duration delay);
    [[nodiscard]] const Login& login() const { return login_; }
    [[nodiscard]] World& world() const { return *world_; }

    // The broker calls these.
    void take_reply(std::int64_t ref, const message::Reply& reply);
    void take_goodbye(const message::Goodbye& goodbye);
    void lose_connection();

    Callback on_exit;

private:
    struct Call {
        message::Request request;
        Handler handler;
        bool is_answered = false;
        std::optional<std::int64_t> commit;  // A write is in this commit, or in an earlier one.
    };
    friend class StepCheck;

    void connect();
    void check_reply(const Call& call, const message::Reply& reply) const;

    World* world_;
    Login login_;
    Script script_;
    std::optional<control::Caller> caller_;
    std::map<std::int64_t, Call> calls_;
    std::int64_t failed_connections_ = 0;
    bool has_exited_ = false;
};

}  // namespace rmgr::sim
