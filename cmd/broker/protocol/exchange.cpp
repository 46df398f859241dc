#include "cmd/broker/protocol/exchange.hpp"

#include <utility>

#include "cmd/broker/protocol/conversation.hpp"
#include "cmd/io/framing.hpp"

namespace rmgr::protocol {

void Exchange::prolong(Span span) {
    conversation_->require_room_to_watch();
    span_ = span;
}

void Exchange::post(message::Request message, Question question) {
    const Caller caller = conversation_->new_caller();
    questions_.emplace(caller.ref, std::move(question));
    conversation_->desk().inbox(control::ClientRequest{caller, std::move(message)});
}

void Exchange::proceed(Callback step, bool slow) {
    step_ = std::move(step);
    step_is_slow_ = slow;
    conversation_->wake();
}

void Exchange::take_step() {
    conversation_->spend_turn(step_is_slow_);
    run(std::exchange(step_, nullptr));
}

void Exchange::run(const Callback& step) {
    try {
        step();
    } catch (const Error& error) {
        fail(error);
    }
}

void Exchange::stop(const Error& news) {
    if (when_stopped_ && !over_) run([&] { when_stopped_(news); });
}

bool Exchange::take_reply(Ref ref, message::Reply& reply) {
    const auto found = questions_.find(ref);
    if (found == questions_.end()) return false;
    const Question question = found->second;
    if (!question.is_wait) questions_.erase(found);
    holds_the_line_ = false;
    run([&] {
        const auto* failure = std::get_if<message::Failure>(&reply);
        if (failure == nullptr) {
            question.then(reply);
        } else if (question.on_failure) {
            question.on_failure(failure->error());
        } else {
            fail(failure->error());
        }
    });
    return true;
}

void Exchange::reply(std::initializer_list<std::string_view> result, bool more) {
    if (over_) return;
    conversation_->queue({"{\"tag\":", tag_, ",\"result\":"});
    conversation_->queue(result);
    conversation_->queue({more ? ",\"more\":true}\n" : "}\n"});
    more ? conversation_->write_out() : close();
}

void Exchange::fail(const Error& error) {
    if (over_) return;
    conversation_->queue({error_line(error, tag_)});
    close();
}

void Exchange::close() {
    over_ = true;
    for (const auto& [ref, question] : std::exchange(questions_, {})) {
        if (question.is_wait) conversation_->give_up_wait(ref);
    }
    conversation_->wake();
}

}  // namespace rmgr::protocol
