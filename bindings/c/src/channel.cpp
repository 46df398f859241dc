#include "channel.hpp"

#include <algorithm>

namespace librmgr {
namespace {

using namespace std::chrono_literals;

// Past this many losses with no calm between them, it is our own request that kills the broker.
constexpr int most_losses_in_a_row = 100;
constexpr auto calm = 500ms;

bool is_farewell(const Json& reply) {
    const auto error = reply.find("error");
    return error != reply.end() && error->at("code") == "unreachable" &&
           reply.value("tag", Json{}).is_null();
}

}  // namespace

Connection& Channel::open(Deadline deadline) {
    if (connection_) return *connection_;
    if (losses_in_a_row_ >= most_losses_in_a_row) {
        losses_in_a_row_ = 0;
        throw Failure{"unreachable", "the broker keeps going away", "run 'rmgr doctor'"};
    }
    if (const auto now = Clock::now(); now < next_try_) pause_for(next_try_ - now, deadline);
    connection_ = instance_->connect(deadline);
    opened_at_ = Clock::now();
    return *connection_;
}

void Channel::send(std::string line, Deadline deadline) {
    try {
        open(deadline).send(line += '\n', deadline);
    } catch (const std::exception&) {
        close();  // part of the line may have gone
        throw;
    }
}

std::optional<Json> Channel::receive(Deadline deadline) {
    if (const auto line = connection_.value().receive(deadline)) {
        if (Json reply = parse_reply(*line); !is_farewell(reply)) {
            losses_in_a_row_ = 0;
            return reply;
        }
    }
    close();
    const auto now = Clock::now();
    losses_in_a_row_ = now - opened_at_ > calm ? 1 : losses_in_a_row_ + 1;
    next_try_ = now + (losses_in_a_row_ - 1) * 5ms;
    return std::nullopt;
}

Json Channel::call(const std::string& line, Deadline deadline, Repeat repeat) {
    if (connection_ && connection_->is_stale()) close();
    for (;;) {
        send(line, deadline);
        std::optional<Json> reply;
        try {
            reply = receive(deadline);
        } catch (const std::exception&) {
            close();  // or the reply would be taken for that of the next request
            throw;
        }
        if (reply) {
            if (reply->contains("more")) close();
            return result_of(std::move(*reply));
        }
        if (repeat == Repeat::never) {
            throw Failure{"unreachable", "the broker went away before it answered",
                          "look whether the request took effect before you repeat it"};
        }
    }
}

Json result_of(Json reply) {
    if (const auto error = reply.find("error"); error != reply.end()) throw failure_from(*error);
    return std::move(reply.at("result"));
}

}  // namespace librmgr
