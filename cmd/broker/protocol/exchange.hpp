// One public request, from its line to its last reply. It asks the broker's handlers for what it
// needs, step by step. An Error that a step throws, or that a handler answers, is the last reply.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "cmd/broker/protocol/desk.hpp"
#include "cmd/io/frame.hpp"
#include "cmd/io/loop.hpp"
#include "core/messages/jobs.hpp"

namespace rmgr::protocol {

class Conversation;

class Exchange {
public:
    // A `watch` lasts until something happens, or its client ends it. A `stream` also has replies
    // that its client must keep reading.
    enum class Span : std::uint8_t { brief, watch, stream };
    using OnFailure = std::function<void(const Error&)>;

    // `tag` is JSON.
    Exchange(Conversation& conversation, std::string tag)
        : conversation_(&conversation), tag_(std::move(tag)) {}

    [[nodiscard]] const std::string& tag() const { return tag_; }
    [[nodiscard]] Conversation& conversation() const { return *conversation_; }
    [[nodiscard]] Span span() const { return span_; }
    [[nodiscard]] bool is_over() const { return over_; }
    // Throws if the connection may have no more such requests.
    void prolong(Span span);

    // Later requests wait for this one until it has had a handler's answer, or says otherwise.
    [[nodiscard]] bool holds_the_line() const { return holds_the_line_ && !over_; }
    void hold_the_line(bool hold) { holds_the_line_ = hold; }

    // Something that lives as long as the exchange.
    template <class State, class... Arguments>
    State& keep(Arguments&&... arguments) {
        auto state = std::make_shared<State>(std::forward<Arguments>(arguments)...);
        state_ = state;
        return *state;
    }

    // `then` gets the reply; for a Wait, each of them.
    template <class Message>
    void ask(Message message, std::function<void(typename Message::Reply&)> then,
             OnFailure on_failure = {}) {
        post(std::move(message), {[then = std::move(then)](message::Reply& reply) {
                                      then(std::get<typename Message::Reply>(reply));
                                  },
                                  std::move(on_failure), std::same_as<Message, message::Wait>});
    }
    // Takes the step once the client has room for replies, and its user a turn.
    void proceed(Callback step, bool slow = false);

    // The parts of a result make up its JSON.
    void tell(std::initializer_list<std::string_view> result) { reply(result, true); }
    void finish(std::initializer_list<std::string_view> result) { reply(result, false); }
    void fail(const Error& error);

    // What to do in place of its further steps, if the broker is stopped.
    void when_stopped(OnFailure last_step) { when_stopped_ = std::move(last_step); }

    // For the conversation.
    void run(const Callback& step);
    // False if it did not ask for that.
    bool take_reply(Ref ref, message::Reply& reply);
    [[nodiscard]] bool has_step() const { return step_ && !over_; }
    void take_step();
    void stop(const Error& news);

private:
    struct Question {
        std::function<void(message::Reply&)> then;
        OnFailure on_failure;
        bool is_wait = false;
    };

    void post(message::Request message, Question question);
    void reply(std::initializer_list<std::string_view> result, bool more);
    void close();

    Conversation* conversation_;
    std::string tag_;
    Span span_ = Span::brief;
    bool holds_the_line_ = true;
    bool over_ = false;
    std::map<Ref, Question> questions_;
    Callback step_;
    OnFailure when_stopped_;
    bool step_is_slow_ = false;
    std::shared_ptr<void> state_;
};

}  // namespace rmgr::protocol
