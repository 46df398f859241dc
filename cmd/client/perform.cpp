#include "cmd/client/perform.hpp"

#include <deque>
#include <stdexcept>
#include <variant>

namespace rmgr {
namespace {

class BlockingRequester final : public op::Requester {
public:
    void answer_all(Client& client) {
        const auto call = [&]<class Message>(const Message& request) -> message::Reply {
            if constexpr (requires { typename Message::Reply; }) {
                return client.call(request);
            } else {
                throw std::logic_error{"an operation sent a request that has no reply"};
            }
        };
        for (; !queue_.empty(); queue_.pop_front()) {
            message::Reply reply = std::visit(call, queue_.front().first);
            queue_.front().second(reply);
        }
    }

private:
    void send(message::Request request, op::Then<message::Reply> then) override {
        queue_.emplace_back(std::move(request), std::move(then));
    }

    std::deque<std::pair<message::Request, op::Then<message::Reply>>> queue_;
};

}  // namespace

void run_to_completion(Client& client, const std::function<void(op::Requester&)>& start) {
    BlockingRequester requester;
    start(requester);
    requester.answer_all(client);
}

}  // namespace rmgr
