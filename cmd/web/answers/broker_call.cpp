#include "cmd/web/answers/broker_call.hpp"

#include <fmt/core.h>

#include "cmd/api/operations/table.hpp"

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

BrokerCall::BrokerCall(Backend& backend, Connection& client, Call call)
    : backend_(&backend),
      client_(&client),
      next_try_(backend.loop(), [this] { guarded(&BrokerCall::connect); }),
      timeout_(backend.loop(), [this] { guarded(&BrokerCall::time_out); }) {
    ask(std::move(call));
}

void BrokerCall::ask(Call call) {
    call_ = std::move(call);
    timeout_.start(backend_->timeout());
    next_try_.start({});
}

void BrokerCall::guarded(void (BrokerCall::*step)()) {
    client_->attempt([&] {
        try {
            (this->*step)();
        } catch (const Error& error) {
            disconnect();
            next_try_.stop();
            timeout_.stop();
            on_error(error);
        }
    });
}

void BrokerCall::connect() {
    UniqueFd socket = backend_->connect();
    if (!socket) {
        next_try_.start(pause_between_tries);
        return;
    }
    if (call_.op == "wait") timeout_.stop();
    socket_.emplace(std::move(socket)).queue(call_.line());
    watcher_.emplace(backend_->loop(), socket_->fd(), [this] { guarded(&BrokerCall::advance); });
    advance();
}

void BrokerCall::resume() {
    if (watcher_) watcher_->watch(true, socket_->unsent() > 0);
}

void BrokerCall::advance() {
    socket_->flush();
    const std::size_t searched = socket_->input().size();
    if (!socket_->fill()) {
        on_broker_lost();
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

void BrokerCall::take(std::string_view line) {
    const JsonDocument document{line};
    const JsonValue reply = document.root();
    if (const auto failure = reply.member("error")) {
        if (error_in(*failure).kind() != ErrorKind::unreachable) throw error_in(*failure);
        on_broker_lost();
        return;
    }
    const auto result = reply.member("result");
    if (!result) throw Error{ErrorKind::system, "the broker's reply has no result"};
    const bool more = reply.member("more").has_value();
    timeout_.stop();
    if (!more) disconnect();
    on_result(*result, more);
}

void BrokerCall::disconnect() {
    watcher_.reset();
    socket_.reset();
}

void BrokerCall::on_broker_lost() {
    disconnect();
    const op::Operation operation = op::parse_operation(op::parse_request_line(call_.line()));
    if (const auto* change = std::get_if<message::Change>(&operation);
        change != nullptr && !change->is_repeatable()) {
        throw Error{ErrorKind::unreachable,
                    fmt::format("the broker went away during the {}", call_.op),
                    "it may have acted; look at the job's events before you repeat it"};
    }
    if (const auto* wait = std::get_if<op::Wait>(&operation);
        wait != nullptr && !wait->select.states.empty()) {
        throw Error{ErrorKind::unreachable, "the broker went away during the wait",
                    "the same state would now pick other jobs; wait for ids"};
    }
    if (!timeout_.running()) timeout_.start(backend_->timeout());
    next_try_.start(pause_between_tries);
}

void BrokerCall::time_out() {
    const std::string time = format_duration(backend_->timeout());
    if (socket_) {
        throw Error{ErrorKind::timeout, "the broker has not answered for " + time,
                    "it may still act on the request; 'rmgr status' shows what is wrong"};
    }
    throw Error{ErrorKind::unreachable, fmt::format("the broker has been away for {}", time),
                "'rmgr start' starts one, or says why it cannot"};
}

}  // namespace rmgr::web
