#include "tests/sim/control/fake_client.hpp"

#include <utility>

#include "tests/sim/control/world.hpp"

namespace rmgr::sim {
namespace {

constexpr Duration reply_timeout = 5s;
constexpr std::int64_t max_failed_connections = 30;

// These requests are answered only when something else has happened.
bool may_stay_unanswered(const message::Request& request) {
    if (const auto* wait = std::get_if<message::Wait>(&request)) return wait->children;
    if (const auto* events = std::get_if<message::Events>(&request)) return events->wait;
    return message::is_relayed(request) || std::holds_alternative<message::Stop>(request) ||
           std::holds_alternative<message::OpenRoute>(request);
}

bool has_many_replies(const message::Request& request) {
    if (const auto* submit = std::get_if<message::Submit>(&request))
        return submit->attachment.has_value();
    return std::holds_alternative<message::Wait>(request) ||
           std::holds_alternative<message::Attach>(request) ||
           std::holds_alternative<message::RegisterEndpoint>(request);
}

bool is_answer_to(const message::Request& request, const message::Reply& reply) {
    return std::visit(
        [&]<class Type>(const Type& /*request*/) {
            if constexpr (message::HasReply<Type>) {
                return std::holds_alternative<typename Type::Reply>(reply);
            } else {
                return false;
            }
        },
        request);
}

}  // namespace

std::shared_ptr<FakeClient> FakeClient::start(World& world, Login login, Script script) {
    auto client = std::make_shared<FakeClient>(world, std::move(login), std::move(script));
    world.timers.after({}, [client] { client->connect(); });
    return client;
}

std::shared_ptr<FakeClient> FakeClient::ask(World& world, Login login, message::Request request,
                                            Handler handler) {
    const Handler last = [handle = std::move(handler)](FakeClient& client, const auto& reply) {
        if (handle) handle(client, reply);
        client.exit();
    };
    return start(world, std::move(login), [asked = std::move(request), last](FakeClient& client) {
        client.send(asked, last);
    });
}

void FakeClient::connect() {
    if (has_exited_) return;
    caller_ = world_->broker.connect(shared_from_this());
    if (caller_) {
        script_(*this);
    } else {
        ++failed_connections_ < max_failed_connections ? lose_connection() : exit();
    }
}

void FakeClient::lose_connection() {
    caller_.reset();
    calls_.clear();
    world_->timers.after(world_->delay(1s), [self = shared_from_this()] { self->connect(); });
}

void FakeClient::exit() {
    if (std::exchange(has_exited_, true)) return;
    const auto self = shared_from_this();
    if (const auto caller = std::exchange(caller_, std::nullopt))
        world_->broker.disconnect(caller->client);
    if (on_exit) on_exit();
}

void FakeClient::exit_after(Duration delay) {
    world_->timers.after(delay, [self = shared_from_this()] { self->exit(); });
}

void FakeClient::send(message::Request request, Handler handler) {
    if (!caller_) return;
    ++caller_->ref;
    calls_[caller_->ref] = {request, std::move(handler)};
    if (!may_stay_unanswered(request)) {
        world_->timers.after(reply_timeout, [self = shared_from_this(), caller = *caller_] {
            if (!self->caller_ || self->caller_->client != caller.client) return;
            require(self->calls_.at(caller.ref).is_answered, "every request gets its reply",
                    fmt::format("{}#{}", caller.client, caller.ref));
        });
    }
    world_->broker.receive(control::ClientRequest{*caller_, std::move(request)});
}

void FakeClient::cancel_last_wait() {
    if (caller_) world_->broker.receive(control::WaitCancelled{*caller_});
}

void FakeClient::check_reply(const Call& call, const message::Reply& reply) const {
    const std::string request = name_of_alternative(call.request);
    require(!call.is_answered || has_many_replies(call.request), "a request gets one reply",
            request);
    if (const auto* failure = std::get_if<message::Failure>(&reply)) {
        require(failure->kind != ErrorKind::damaged, "the database is sound", failure->message);
        return;
    }
    if (call.is_answered) return;
    require(is_answer_to(call.request, reply), "a reply has the type that its request names",
            request);
    // Rows count only together with their Submit, and a client sends both again after a crash.
    require(std::holds_alternative<message::Rows>(call.request) ||
                call.commit <= world_->disk.synced_commits(),
            "a change is synced before its reply", request);
    world_->coverage->note(call.request);
    world_->ledger.note_success(caller_.value().user->name(), call.request, reply);
}

void FakeClient::take_reply(std::int64_t ref, const message::Reply& reply) {
    require(calls_.contains(ref), "a reply has a request", name_of_alternative(reply));
    Call& call = calls_.at(ref);
    check_reply(call, reply);
    world_->coverage->note(reply);
    call.is_answered = true;
    if (call.handler) call.handler(*this, reply);
}

void FakeClient::take_goodbye(const message::Goodbye& goodbye) {
    for (auto& [ref, call] : calls_) {
        if (call.is_answered || !std::holds_alternative<message::Stop>(call.request)) continue;
        call.commit.reset();
        take_reply(ref, goodbye);
    }
}

}  // namespace rmgr::sim
