#include "cmd/broker/protocol/conversation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/broker/protocol/operations.hpp"
#include "cmd/broker/protocol/request.hpp"
#include "cmd/io/framing.hpp"

namespace rmgr::protocol {
namespace {

// With this much unread, a client gets no further replies prepared, and is not listened to.
constexpr std::size_t most_unread = 256 * kib;
constexpr Duration patience_with_subscribers = std::chrono::seconds{10};
constexpr std::ptrdiff_t most_watches = 16;
constexpr std::size_t most_exchanges = 64;
constexpr std::size_t longest_quick_line = 64 * kib;

bool is_watch(const Exchange& exchange) {
    return exchange.span() != Exchange::Span::brief && !exchange.is_over();
}

}  // namespace

Conversation::Conversation(Loop& loop, UniqueFd socket, const Desk& desk, Terms terms)
    : loop_(&loop),
      desk_(&desk),
      terms_(std::move(terms)),
      socket_(loop, std::move(socket), std::min(terms_.longest_line, longest_request),
              [this] { resume(); }),
      next_turn_(loop, [this] { resume(); }),
      patience_(loop, [this] { lose_patience(); }) {}

void Conversation::resume() {
    resuming_ = true;
    awaits_room_ = false;
    next_turn_.stop();
    deliver_replies();
    flush();
    take_steps();
    exchanges_.remove_if(std::mem_fn(&Exchange::is_over));
    reading_ = read_requests();
    exchanges_.remove_if(std::mem_fn(&Exchange::is_over));
    flush();
    resuming_ = false;
    const bool is_done =
        reading_ && socket_.has_ended() && exchanges_.empty() && socket_.unsent() == 0;
    if (is_done || socket_.is_hung_up()) {
        std::exchange(terms_.closed, nullptr)();
        return;
    }
    watch();
}

void Conversation::wake() {
    if (!resuming_ && !next_turn_.running()) next_turn_.start({});
}

void Conversation::take_reply(Ref ref, message::Reply reply) {
    replies_.emplace_back(ref, std::move(reply));
    wake();
}

void Conversation::deliver_replies() {
    for (auto& [ref, reply] : std::exchange(replies_, {})) {
        const auto takes = [&](Exchange& exchange) { return exchange.take_reply(ref, reply); };
        // A wait may have been ended while it was on its way to its handler.
        if (!std::ranges::any_of(exchanges_, takes)) give_up_wait(ref);
    }
}

bool Conversation::has_room() const {
    return socket_.unsent() < most_unread;
}

// After a no, something will resume us.
bool Conversation::may_go_on() {
    awaits_room_ = awaits_room_ || !has_room();
    return has_room() && terms_.has_turn();
}

void Conversation::take_steps() {
    for (Exchange& exchange : exchanges_) {
        while (exchange.has_step() && may_go_on()) exchange.take_step();
    }
}

// True if it stopped only for want of input.
bool Conversation::read_requests() {
    for (bool has_filled = false;;) {
        if (exchanges_.size() >= most_exchanges ||
            std::ranges::any_of(exchanges_, &Exchange::holds_the_line))
            return false;
        if (socket_.has_line()) {
            if (!may_go_on()) return false;
            begin_request();
            take_steps();
            exchanges_.remove_if(std::mem_fn(&Exchange::is_over));
        } else if (std::exchange(has_filled, true) || socket_.has_ended()) {
            return true;
        } else {
            socket_.fill();
        }
    }
}

void Conversation::begin_request() {
    std::optional<Envelope> envelope;
    bool slow = true;
    try {
        const std::string_view line = socket_.take_line();
        slow = line.size() > longest_quick_line;
        envelope = open_envelope(line);
    } catch (const Error& error) {
        queue({error_line(error)});
    }
    if (envelope) {
        Exchange& exchange = exchanges_.emplace_back(*this, envelope->tag);
        exchange.run([&] { start(exchange, read_request(*envelope)); });
    }
    spend_turn(slow);
}

Caller Conversation::new_caller() {
    ++terms_.caller.ref;
    return terms_.caller;
}

void Conversation::give_up_wait(Ref ref) const {
    desk_->inbox(control::WaitCancelled{{terms_.caller.client, ref}});
}

void Conversation::require_within_limit() const {
    if (terms_.over_limit) throw Error{*terms_.over_limit};
}

void Conversation::require_room_to_watch() const {
    require_within_limit();
    if (std::ranges::count_if(exchanges_, is_watch) < most_watches) return;
    throw Error{ErrorKind::refused,
                fmt::format("this connection has {} waits and streams open", most_watches),
                "end one, or wait for all the jobs in one request"};
}

bool Conversation::end(std::string_view tag) {
    bool found = false;
    for (Exchange& exchange : exchanges_) {
        if (!is_watch(exchange) || exchange.tag() != tag) continue;
        exchange.finish({"null"});
        found = true;
    }
    return found;
}

void Conversation::queue(std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) socket_.queue(part);
}

void Conversation::write_out() {
    if (resuming_) return;
    flush();
    socket_.is_hung_up() ? wake() : watch();
}

void Conversation::flush() {
    if (socket_.flush()) patience_.stop();
}

void Conversation::watch() {
    socket_.watch(reading_, socket_.unsent() > 0 || awaits_room_);
    const bool keeps_us_waiting =
        socket_.unsent() > 0 && std::ranges::any_of(exchanges_, [](const Exchange& exchange) {
            return exchange.span() == Exchange::Span::stream;
        });
    if (!keeps_us_waiting) {
        patience_.stop();
    } else if (!patience_.running()) {
        patience_.start(patience_with_subscribers);
    }
}

// A socket counts as writable only once it is nearly empty, which a slow reader may not have
// managed.
void Conversation::lose_patience() {
    socket_.flush() ? resume() : std::exchange(terms_.closed, nullptr)();
}

void Conversation::say_goodbye(bool restarting) {
    deliver_replies();
    const Error news{ErrorKind::unreachable,
                     restarting ? "the broker is restarting" : "the broker was stopped",
                     restarting ? "connect again" : "'rmgr start' starts it again"};
    if (!restarting) {
        for (Exchange& exchange : exchanges_) exchange.stop(news);
    }
    queue({error_line(news)});
    flush();
}

}  // namespace rmgr::protocol
