#include "cmd/broker/protocol/call.hpp"

#include <utility>

#include "cmd/broker/protocol/connection.hpp"
#include "cmd/io/framing.hpp"

namespace rmgr::protocol {

void Call::keep_open(Lifetime lifetime) {
    connection_->require_room_to_watch();
    lifetime_ = lifetime;
}

void Call::send(message::Request request, op::Then<message::Reply> then) {
    const Caller caller = connection_->new_caller();
    pending_.emplace(caller.ref, PendingRequest{std::move(then),
                                                std::holds_alternative<message::Wait>(request)});
    connection_->services().inbox(control::ClientRequest{caller, std::move(request)});
}

void Call::schedule(Callback step, bool slow) {
    step_ = std::move(step);
    step_is_slow_ = slow;
    connection_->wake();
}

void Call::take_step() {
    connection_->spend_turn(step_is_slow_);
    run(std::exchange(step_, nullptr));
}

void Call::run(const Callback& step) {
    try {
        step();
    } catch (const Error& error) {
        fail(error);
    }
}

void Call::stop(const Error& reason) {
    if (when_stopped_ && !finished_) run([&] { when_stopped_(reason); });
}

bool Call::take_reply(Ref ref, message::Reply& reply) {
    const auto found = pending_.find(ref);
    if (found == pending_.end()) return false;
    const PendingRequest pending = found->second;
    if (!pending.is_wait) pending_.erase(found);
    blocks_later_ = false;
    const OnFailure on_failure = std::exchange(on_failure_, nullptr);
    run([&] {
        const auto* failure = std::get_if<message::Failure>(&reply);
        if (failure == nullptr) {
            pending.then(reply);
        } else if (on_failure) {
            on_failure(failure->error());
        } else {
            fail(failure->error());
        }
    });
    return true;
}

void Call::reply(std::initializer_list<std::string_view> result, bool more) {
    if (finished_) return;
    connection_->queue({"{\"tag\":", tag_, ",\"result\":"});
    connection_->queue(result);
    connection_->queue({more ? ",\"more\":true}\n" : "}\n"});
    more ? connection_->write_out() : close();
}

void Call::fail(const Error& error) {
    if (finished_) return;
    connection_->queue({error_line(error, tag_)});
    close();
}

void Call::close() {
    finished_ = true;
    for (const auto& [ref, pending] : std::exchange(pending_, {})) {
        if (pending.is_wait) connection_->cancel_wait(ref);
    }
    connection_->wake();
}

}  // namespace rmgr::protocol
