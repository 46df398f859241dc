// One call of a public operation, from its request line to its last reply. An Error that one of its
// steps throws, or that the control plane returns, becomes the last reply.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "cmd/api/operations/requester.hpp"
#include "cmd/broker/protocol/services.hpp"
#include "cmd/io/frame.hpp"
#include "cmd/io/loop.hpp"
#include "core/messages/jobs.hpp"

namespace rmgr::protocol {

class Connection;

class Call final : public op::Requester {
public:
    // A `watch` lasts until an event occurs or its client ends it. A `stream` also sends replies
    // that its client must keep reading.
    enum class Lifetime : std::uint8_t { brief, watch, stream };
    using OnFailure = std::function<void(const Error&)>;

    // `tag` is JSON text.
    Call(Connection& connection, std::string tag)
        : connection_(&connection), tag_(std::move(tag)) {}

    [[nodiscard]] const std::string& tag() const { return tag_; }
    [[nodiscard]] Connection& connection() const { return *connection_; }
    [[nodiscard]] Lifetime lifetime() const { return lifetime_; }
    [[nodiscard]] bool is_finished() const { return finished_; }
    // Throws if the connection already has too many waits and streams.
    void keep_open(Lifetime lifetime);

    // By default, later calls on the connection wait until this one has had its first reply.
    [[nodiscard]] bool blocks_later_operations() const { return blocks_later_ && !finished_; }
    void unblock_later_operations() { blocks_later_ = false; }

    // Creates state that lives as long as the call.
    template <class State, class... Arguments>
    State& make_state(Arguments&&... arguments) {
        auto state = std::make_shared<State>(std::forward<Arguments>(arguments)...);
        state_ = state;
        return *state;
    }

    // `then` gets every reply to a Wait, and the only reply to any other request.
    using op::Requester::request;
    // Until the next reply, a failed request calls `handler` instead of ending the call.
    void on_next_failure(OnFailure handler) { on_failure_ = std::move(handler); }
    void block_later_operations() override { blocks_later_ = true; }
    void yield(Callback next_step) override { schedule(std::move(next_step), false); }
    // Runs the step once the client has room for replies and its user has a turn.
    void schedule(Callback step, bool slow);

    // The parts are joined to form the JSON of the result.
    void send_partial(std::initializer_list<std::string_view> result) { reply(result, true); }
    void finish(std::initializer_list<std::string_view> result) { reply(result, false); }
    void fail(const Error& error);

    // If the broker is stopped, `last_step` runs instead of the call's remaining steps.
    void when_stopped(OnFailure last_step) { when_stopped_ = std::move(last_step); }

    // The connection uses the following.
    void run(const Callback& step);
    // Returns false if the reply belongs to another call.
    bool take_reply(Ref ref, message::Reply& reply);
    [[nodiscard]] bool has_step() const { return step_ && !finished_; }
    void take_step();
    void stop(const Error& reason);

private:
    struct PendingRequest {
        op::Then<message::Reply> then;
        bool is_wait = false;
    };

    void send(message::Request request, op::Then<message::Reply> then) override;
    void reply(std::initializer_list<std::string_view> result, bool more);
    void close();

    Connection* connection_;
    std::string tag_;
    Lifetime lifetime_ = Lifetime::brief;
    bool blocks_later_ = true;
    bool finished_ = false;
    std::map<Ref, PendingRequest> pending_;
    Callback step_;
    OnFailure on_failure_;
    OnFailure when_stopped_;
    bool step_is_slow_ = false;
    std::shared_ptr<void> state_;
};

}  // namespace rmgr::protocol
