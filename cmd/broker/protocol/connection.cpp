#include "cmd/broker/protocol/connection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/operations/table.hpp"
#include "cmd/broker/protocol/dispatch.hpp"
#include "cmd/io/framing.hpp"

namespace rmgr::protocol {
namespace {

// While a client has this much unread output, its requests are neither read nor continued.
constexpr std::size_t most_unread = 256 * kib;
constexpr Duration stall_timeout = std::chrono::seconds{10};
constexpr std::ptrdiff_t most_watches = 16;
constexpr std::size_t most_calls = 64;
constexpr std::size_t longest_quick_line = 64 * kib;

bool is_watch(const Call& call) {
    return call.lifetime() != Call::Lifetime::brief && !call.is_finished();
}

}  // namespace

Connection::Connection(Loop& loop, UniqueFd socket, const BrokerServices& services, Options options)
    : loop_(&loop),
      services_(&services),
      options_(std::move(options)),
      socket_(loop, std::move(socket), std::min(options_.longest_line, op::longest_request),
              [this] { resume(); }),
      next_turn_(loop, [this] { resume(); }),
      stall_timer_(loop, [this] { on_stall(); }) {}

void Connection::resume() {
    resuming_ = true;
    awaits_room_ = false;
    next_turn_.stop();
    deliver_replies();
    flush();
    take_steps();
    calls_.remove_if(std::mem_fn(&Call::is_finished));
    reading_ = read_requests();
    calls_.remove_if(std::mem_fn(&Call::is_finished));
    flush();
    resuming_ = false;
    const bool is_done = reading_ && socket_.has_ended() && calls_.empty() && socket_.unsent() == 0;
    if (is_done || socket_.is_hung_up()) {
        std::exchange(options_.closed, nullptr)();
        return;
    }
    watch();
}

void Connection::wake() {
    if (!resuming_ && !next_turn_.running()) next_turn_.start({});
}

void Connection::take_reply(Ref ref, message::Reply reply) {
    replies_.emplace_back(ref, std::move(reply));
    wake();
}

void Connection::deliver_replies() {
    for (auto& [ref, reply] : std::exchange(replies_, {})) {
        const auto takes = [&](Call& call) { return call.take_reply(ref, reply); };
        // A call may have ended while its Wait was still on its way to the control plane.
        if (!std::ranges::any_of(calls_, takes)) cancel_wait(ref);
    }
}

bool Connection::has_room() const {
    return socket_.unsent() < most_unread;
}

// If this returns false, a later event calls `resume`.
bool Connection::may_continue() {
    awaits_room_ = awaits_room_ || !has_room();
    return has_room() && options_.has_turn();
}

void Connection::take_steps() {
    for (Call& call : calls_) {
        while (call.has_step() && may_continue()) call.take_step();
    }
}

// Returns true if it stopped only because there is no more input.
bool Connection::read_requests() {
    for (bool has_filled = false;;) {
        if (calls_.size() >= most_calls ||
            std::ranges::any_of(calls_, &Call::blocks_later_operations))
            return false;
        if (socket_.has_line()) {
            if (!may_continue()) return false;
            begin_request();
            take_steps();
            calls_.remove_if(std::mem_fn(&Call::is_finished));
        } else if (std::exchange(has_filled, true) || socket_.has_ended()) {
            return true;
        } else {
            socket_.fill();
        }
    }
}

void Connection::begin_request() {
    std::optional<op::RequestLine> parsed;
    bool slow = true;
    try {
        const std::string_view line = socket_.take_line();
        slow = line.size() > longest_quick_line;
        parsed = op::parse_request_line(line);
    } catch (const Error& error) {
        queue({error_line(error)});
    }
    if (parsed) {
        Call& call = calls_.emplace_back(*this, parsed->tag);
        call.run([&] { start(call, op::parse_operation(*parsed)); });
    }
    spend_turn(slow);
}

Caller Connection::new_caller() {
    ++options_.caller.ref;
    return options_.caller;
}

void Connection::cancel_wait(Ref ref) const {
    services_->inbox(control::WaitCancelled{{options_.caller.client, ref}});
}

void Connection::require_within_limit() const {
    if (options_.over_limit) throw Error{*options_.over_limit};
}

void Connection::require_room_to_watch() const {
    require_within_limit();
    if (std::ranges::count_if(calls_, is_watch) < most_watches) return;
    throw Error{ErrorKind::refused,
                fmt::format("this connection has {} waits and streams open", most_watches),
                "end one, or wait for all the jobs in one request"};
}

bool Connection::end(std::string_view tag) {
    bool found = false;
    for (Call& call : calls_) {
        if (!is_watch(call) || call.tag() != tag) continue;
        call.finish({"null"});
        found = true;
    }
    return found;
}

void Connection::queue(std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) socket_.queue(part);
}

void Connection::write_out() {
    if (resuming_) return;
    flush();
    socket_.is_hung_up() ? wake() : watch();
}

void Connection::flush() {
    if (socket_.flush()) stall_timer_.stop();
}

void Connection::watch() {
    socket_.watch(reading_, socket_.unsent() > 0 || awaits_room_);
    const bool is_stalled =
        socket_.unsent() > 0 && std::ranges::any_of(calls_, [](const Call& call) {
            return call.lifetime() == Call::Lifetime::stream;
        });
    if (!is_stalled) {
        stall_timer_.stop();
    } else if (!stall_timer_.running()) {
        stall_timer_.start(stall_timeout);
    }
}

// A socket counts as writable only when it is nearly empty, so a slow reader may have made progress
// without waking us. The connection is closed only if nothing can be written.
void Connection::on_stall() {
    socket_.flush() ? resume() : std::exchange(options_.closed, nullptr)();
}

void Connection::say_goodbye(bool restarting) {
    deliver_replies();
    const Error reason{ErrorKind::unreachable,
                       restarting ? "the broker is restarting" : "the broker was stopped",
                       restarting ? "connect again" : "'rmgr start' starts it again"};
    if (!restarting) {
        for (Call& call : calls_) call.stop(reason);
    }
    queue({error_line(reason)});
    flush();
}

}  // namespace rmgr::protocol
