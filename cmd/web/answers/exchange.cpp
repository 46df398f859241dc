#include "cmd/web/answers/exchange.hpp"

#include <fmt/core.h>

#include "cmd/client/changes.hpp"

namespace rmgr::web {
namespace {

constexpr Duration pause_between_tries = std::chrono::milliseconds{100};

Error error_in(JsonValue error) {
    const auto text = [&](std::string_view key) {
        const auto member = error.member(key);
        return member ? std::string{member->text()} : "";
    };
    return {from_name<ErrorKind>(text("code")).value_or(ErrorKind::system), text("message"),
            text("hint")};
}

}  // namespace

Exchange::Exchange(Backend& backend, Connection& client, Call call)
    : backend_(&backend),
      client_(&client),
      next_try_(backend.loop(), [this] { guarded(&Exchange::connect); }),
      patience_(backend.loop(), [this] { guarded(&Exchange::give_up); }) {
    ask(std::move(call));
}

void Exchange::ask(Call call) {
    call_ = std::move(call);
    patience_.start(backend_->timeout());
    next_try_.start({});
}

void Exchange::guarded(void (Exchange::*step)()) {
    client_->attempt([&] {
        try {
            (this->*step)();
        } catch (const Error& error) {
            hang_up();
            next_try_.stop();
            patience_.stop();
            on_error(error);
        }
    });
}

void Exchange::connect() {
    UniqueFd socket = backend_->connect();
    if (!socket) {
        next_try_.start(pause_between_tries);
        return;
    }
    if (call_.op == "wait") patience_.stop();
    socket_.emplace(std::move(socket)).queue(call_.line());
    watcher_.emplace(backend_->loop(), socket_->fd(), [this] { guarded(&Exchange::advance); });
    advance();
}

void Exchange::resume() {
    if (watcher_) watcher_->watch(true, socket_->unsent() > 0);
}

void Exchange::advance() {
    socket_->flush();
    const std::size_t searched = socket_->input().size();
    if (!socket_->fill()) {
        lose_broker();
        return;
    }
    for (std::size_t end = socket_->input().find('\n', searched); end != std::string_view::npos;
         end = socket_->input().find('\n')) {
        take(socket_->input().substr(0, end));
        if (!socket_) return;
        socket_->consume(end + 1);
    }
    watcher_->watch(!client_->is_congested(), socket_->unsent() > 0);
}

void Exchange::take(std::string_view line) {
    const JsonDocument document{line};
    const JsonValue reply = document.root();
    if (const auto failure = reply.member("error")) {
        if (error_in(*failure).kind() != ErrorKind::unreachable) throw error_in(*failure);
        lose_broker();
        return;
    }
    const auto result = reply.member("result");
    if (!result) throw Error{ErrorKind::system, "the broker's reply has no result"};
    const bool more = reply.member("more").has_value();
    patience_.stop();
    if (!more) hang_up();
    on_result(*result, more);
}

void Exchange::hang_up() {
    watcher_.reset();
    socket_.reset();
}

void Exchange::lose_broker() {
    hang_up();
    if (const auto action = from_name<message::Action>(call_.op);
        action && !is_repeatable(*action)) {
        throw Error{ErrorKind::unreachable,
                    fmt::format("the broker went away during the {}", call_.op),
                    "it may have acted; look at the job's events before you repeat it"};
    }
    if (call_.op == "wait" && call_.keys.contains("state")) {
        throw Error{ErrorKind::unreachable, "the broker went away during the wait",
                    "the same state would now pick other jobs; wait for ids"};
    }
    if (!patience_.running()) patience_.start(backend_->timeout());
    next_try_.start(pause_between_tries);
}

void Exchange::give_up() {
    const std::string time = format_duration(backend_->timeout());
    if (socket_) {
        throw Error{ErrorKind::timeout, "the broker has not answered for " + time,
                    "it may yet act on the request; 'rmgr status' says what ails it"};
    }
    throw Error{ErrorKind::unreachable, fmt::format("the broker has been away for {}", time),
                "'rmgr start' starts one, or says why it cannot"};
}

}  // namespace rmgr::web
