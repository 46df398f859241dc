// The functions of rmgr.h that take a client. No exception gets past `guarded`.
#include <algorithm>
#include <memory>

#include "channel.hpp"
#include "rmgr.h"
#include "submission.hpp"
#include "subscription.hpp"
#include "value.hpp"

using namespace librmgr;

namespace {

Json environment_keys() {
    const std::vector<std::string> entries = own_environment();
    std::string text = "{";
    add_list(text, "environment", std::vector<std::string_view>(entries.begin(), entries.end()));
    close_with(text, '}');
    return Json::parse(text);
}

// Each kind of traffic has its own connection, so that none has to set aside another's replies.
struct Session {
    explicit Session(const char* name) : instance(name) {}

    Instance instance;
    Channel calls{instance};
    Channel bare{instance};
    Subscription events{instance};
};

}  // namespace

struct rmgr_client {  // NOLINT(readability-identifier-naming): rmgr.h names it
    std::unique_ptr<Session> session;
    std::optional<Failure> failure;  // with no session, it stays that of rmgr_connect
    // Made beforehand, for there may be no memory to make it with.
    Failure out_of_memory{"system", "out of memory"};
};

namespace {

// Not `catch (...)`, which would swallow the unwinding of a cancelled thread.
void record_failure(rmgr_client& client, const auto& action) {
    client.failure.reset();
    try {
        try {
            action();
        } catch (Failure& failure) {
            client.failure = std::move(failure);
        } catch (const Json::exception& error) {
            client.failure.emplace("protocol",
                                   std::string{"the broker's reply is malformed: "} + error.what());
        } catch (const std::bad_alloc&) {
            throw;
        } catch (const std::exception& error) {
            client.failure.emplace("system", error.what());
        }
    } catch (const std::bad_alloc&) {
        client.failure = client.out_of_memory;
    }
}

template <class Result>
Result guarded(rmgr_client* client, Result result, const auto& action) {
    if (client != nullptr && client->session) {
        record_failure(*client, [&] { result = action(*client->session); });
    }
    return result;
}

rmgr_value* guarded_value(rmgr_client* client, const auto& action) {
    return guarded<rmgr_value*>(client, nullptr,
                                [&](Session& session) { return new_value(action(session)); });
}

std::string name_of(int64_t id, const char* tasks) {
    return std::to_string(id) + (tasks != nullptr ? std::string{"."} + tasks : "");
}

Json about(const char* op, int64_t id, const char* tasks) {
    return {{"op", op}, {"ids", Json::array({name_of(id, tasks)})}};
}

}  // namespace

const char* rmgr_version() {
    return RMGR_VERSION;
}

rmgr_client* rmgr_connect(const char* instance) {
    try {
        auto client = std::make_unique<rmgr_client>();
        record_failure(*client, [&] {
            auto session = std::make_unique<Session>(instance);
            session->calls.open({});
            client->session = std::move(session);
        });
        return client.release();
    } catch (const std::bad_alloc&) {
        return nullptr;
    }
}

void rmgr_close(rmgr_client* client) {
    delete client;
}

const char* rmgr_error_code(const rmgr_client* client) {
    if (client == nullptr) return "system";
    return client->failure ? client->failure->code.c_str() : nullptr;
}

const char* rmgr_error_message(const rmgr_client* client) {
    if (client == nullptr) return "out of memory";
    return client->failure ? client->failure->what() : nullptr;
}

const char* rmgr_error_hint(const rmgr_client* client) {
    if (client == nullptr) return "";
    return client->failure ? client->failure->hint.c_str() : nullptr;
}

int64_t rmgr_submit(rmgr_client* client, const char* const* command, const char* const* options) {
    int64_t id = 0;
    return rmgr_submit_many(client, 1, &command, &options, nullptr, &id) == 0 ? id : -1;
}

int rmgr_submit_many(rmgr_client* client, size_t count, const char* const* const* commands,
                     const char* const* const* options, const char* const* defaults, int64_t* ids) {
    if (ids != nullptr) std::fill_n(ids, count, 0);
    return guarded(client, -1, [&](Session& session) {
        if (ids == nullptr && count > 0) throw Failure{"usage", "ids is NULL"};
        submit(session.calls, session.instance, {commands, options, defaults, {ids, count}});
        return 0;
    });
}

int rmgr_wait(rmgr_client* client, int64_t id, const char* tasks, double timeout) {
    return guarded(client, -1, [&](Session& session) {
        const Deadline deadline = deadline_in(timeout);
        Json request = about("wait", id, tasks);
        session.instance.name_waiter(request);
        // The broker keeps a short timeout, so that even one of 0 tells of a job that has ended.
        if (deadline) request["timeout_s"] = timeout;
        return session.calls.call(line_of(request), with_grace(deadline)).at("succeeded") == true
                   ? 1
                   : 0;
    });
}

int rmgr_cancel(rmgr_client* client, int64_t id, const char* tasks) {
    return guarded(client, -1, [&](Session& session) {
        return session.calls.call(line_of(about("cancel", id, tasks))).at("changed").empty() ? 0
                                                                                             : 1;
    });
}

rmgr_value* rmgr_show(rmgr_client* client, int64_t id, const char* task) {
    return guarded_value(client, [&](Session& session) {
        return session.calls.call(line_of({{"op", "show"}, {"id", name_of(id, task)}}));
    });
}

rmgr_value* rmgr_resources(rmgr_client* client) {
    return rmgr_request(client, R"({"op":"resources"})", -1);
}

rmgr_value* rmgr_next_event(rmgr_client* client, int64_t id, int64_t* cursor, double timeout) {
    return guarded_value(client, [&](Session& session) {
        if (cursor == nullptr) throw Failure{"usage", "cursor is NULL"};
        return session.events.next(id, *cursor, deadline_in(timeout));
    });
}

rmgr_value* rmgr_request(rmgr_client* client, const char* json, double timeout) {
    return guarded_value(client, [&](Session& session) {
        Json request = parse_request(json);
        const Json op = request["op"];
        if (op == "submit" && request["idempotency_key"].is_null())
            request["idempotency_key"] = new_idempotency_key();
        if (op == "wait" && !request.contains("waiter")) session.instance.name_waiter(request);
        const bool extends =
            op == "edit" && request["set"].dump().find(R"(time":"+)") != std::string::npos;
        if (op == "retry" && !request.contains("environment") &&
            !request.contains("environment_base64"))
            request.update(environment_keys());
        // By now, the same state would pick other jobs to wait for.
        const bool acts_each_time = op == "signal" || op == "retry" || extends ||
                                    (op == "wait" && !request["state"].is_null());
        return session.calls.call(
            line_of(request), deadline_in(timeout),
            acts_each_time ? Channel::Repeat::never : Channel::Repeat::after_loss);
    });
}

int rmgr_send(rmgr_client* client, const char* json) {
    return guarded(client, -1, [&](Session& session) {
        session.bare.send(line_of(parse_request(json)), {});
        return 0;
    });
}

rmgr_value* rmgr_receive(rmgr_client* client, double timeout) {
    return guarded_value(client, [&](Session& session) {
        if (!session.bare.is_open()) {
            throw Failure{"usage", "no request is open", "call rmgr_send first"};
        }
        if (auto reply = session.bare.receive(deadline_in(timeout))) return std::move(*reply);
        throw Failure{"unreachable", "the broker went away", "send the open requests again"};
    });
}

int rmgr_fd(rmgr_client* client) {
    return guarded(client, -1, [](Session& session) { return session.bare.open({}).fd(); });
}
