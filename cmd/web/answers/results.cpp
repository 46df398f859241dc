// Sends an operation's results to an HTTP client, as JSON or as server-sent events.
#include <fmt/core.h>

#include "cmd/web/answers/answers.hpp"
#include "cmd/web/answers/broker_call.hpp"
#include "cmd/web/routing/json_text.hpp"

namespace rmgr::web {
namespace {

class OneResult : public BrokerCall {
public:
    OneResult(Backend& backend, Connection& client, Call call)
        : BrokerCall(backend, client, std::move(call)) {}

private:
    void on_result(JsonValue result, bool /*more*/) override {
        client().send(json_type, json_text(result) + '\n');
    }
};

class EventStream : public BrokerCall {
public:
    EventStream(Backend& backend, Connection& client, Call call)
        : BrokerCall(backend, client, std::move(call)),
          interval_(backend.timeout() / 2),
          heartbeat_(backend.loop(), [this] { beat(); }) {}

private:
    void on_result(JsonValue result, bool more) override {
        client().begin("text/event-stream");
        client().write(call().op == "events" ? events_in(result)
                                             : fmt::format("data: {}\n\n", json_text(result)));
        heartbeat_.start(interval_);
        if (!more) client().end();
    }

    void on_error(const Error& error) override {
        client().write(fmt::format("event: error\ndata: {}\n\n", error_json(error)));
        client().has_begun() ? client().end() : client().fail(error);
    }

    // This also advances the call's cursor, so that a restarted broker continues from there.
    std::string events_in(JsonValue result) {
        const auto gap = result.member("gap");
        std::string text = gap && gap->boolean() ? "event: gap\ndata: {}\n\n" : "";
        for (const JsonValue event : result.member("events").value().elements()) {
            last_id_ = event.member("sequence").value().spelling();
            text += fmt::format("id: {}\ndata: {}\n\n", last_id_, json_text(event));
        }
        const std::string cursor = result.member("cursor").value().spelling();
        if (std::exchange(last_id_, cursor) != cursor) text += fmt::format("id: {}\n\n", cursor);
        call().keys.erase("last");
        call().keys["after"] = cursor;
        return text;
    }

    void beat() {
        if (!client().is_congested()) client().write(":\n\n");
        heartbeat_.start(interval_);
    }

    Duration interval_;
    Timer heartbeat_;
    std::string last_id_;
};

}  // namespace

std::unique_ptr<Work> answer_with_result(Backend& backend, Connection& client, Call call) {
    return std::make_unique<OneResult>(backend, client, std::move(call));
}

std::unique_ptr<Work> answer_with_stream(Backend& backend, Connection& client, Call call) {
    return std::make_unique<EventStream>(backend, client, std::move(call));
}

}  // namespace rmgr::web
