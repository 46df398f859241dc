#include "cmd/web/answers/exchange.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>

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
    socket_ = backend_->connect();
    if (!socket_) {
        next_try_.start(pause_between_tries);
        return;
    }
    if (call_.op == "wait") patience_.stop();
    unsent_ = call_.line();
    incoming_.clear();
    watcher_.emplace(backend_->loop(), socket_.get(), [this] { guarded(&Exchange::advance); });
    advance();
}

void Exchange::resume() {
    if (watcher_) watcher_->watch(true, !unsent_.empty());
}

void Exchange::advance() {
    if (!unsent_.empty()) {
        const ssize_t sent =
            ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0 || errno != EAGAIN) unsent_.erase(0, static_cast<std::size_t>(sent));
    }
    std::array<char, 64 * kib> buffer;  // NOLINT(*-member-init): filled by recv
    const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN)) {
        lose_broker();
        return;
    }
    std::string_view fresh{buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
    for (std::size_t end = 0; socket_ && (end = fresh.find('\n')) != std::string_view::npos;) {
        take(std::exchange(incoming_, {}) += fresh.substr(0, end));
        fresh.remove_prefix(end + 1);
    }
    incoming_ += fresh;
    if (watcher_) watcher_->watch(!client_->is_congested(), !unsent_.empty());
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
