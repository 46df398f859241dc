#include "cmd/broker/protocol/dispatch.hpp"

#include <variant>

#include "cmd/broker/protocol/connection.hpp"

namespace rmgr::protocol {
namespace {

template <class Message>
    requires requires { typename Message::Reply; }
void perform(Call& call, Message message) {
    call.request(std::move(message), [&call](const auto& reply) { call.finish({to_json(reply)}); });
}

template <class Operation>
    requires requires { typename Operation::Result; }
void perform(Call& call, Operation operation) {
    op::run(call, std::move(operation),
            [&call](const Operation::Result& result) { call.finish({to_json(result)}); });
}

// Later operations need not wait, so that changes that follow each other can share a commit.
void perform(Call& call, message::Change request) {
    call.connection().spend_turn(true);
    perform<message::Change>(call, std::move(request));
    call.unblock_later_operations();
}

void perform(Call& call, const op::End& request) {
    call.finish({R"({"ended":)", to_json(call.connection().end(request.tag)), "}"});
}

}  // namespace

void start(Call& call, op::Operation request) {
    std::visit([&](auto& each) { perform(call, std::move(each)); }, request);
}

}  // namespace rmgr::protocol
