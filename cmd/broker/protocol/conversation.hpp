// One connection that speaks the public protocol. It does all its work in `resume`, between the
// broker's batches, so handlers and feeds only ever hand it something.
#pragma once

#include <functional>
#include <initializer_list>
#include <list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "cmd/broker/protocol/desk.hpp"
#include "cmd/broker/protocol/exchange.hpp"
#include "cmd/io/line_socket.hpp"

namespace rmgr::protocol {

class Conversation {
public:
    struct Terms {
        Caller caller;
        std::size_t longest_line = 0;
        std::optional<Error> over_limit;  // it may then only look and change
        // After a no, `resume` is called in a later turn.
        std::function<bool()> has_turn;
        std::function<void(bool slow)> spend_turn;
        Callback closed;  // the last call: it destroys the conversation
    };

    Conversation(Loop& loop, UniqueFd socket, const Desk& desk, Terms terms);

    // It may end in `closed`.
    void resume();
    void take_reply(Ref ref, message::Reply reply);
    void say_goodbye(bool restarting);

    // For its exchanges.
    [[nodiscard]] Loop& loop() const { return *loop_; }
    [[nodiscard]] const Desk& desk() const { return *desk_; }
    [[nodiscard]] const control::User& user() const { return *terms_.caller.user; }
    Caller new_caller();
    void give_up_wait(Ref ref) const;
    void spend_turn(bool slow) const { terms_.spend_turn(slow); }
    void require_within_limit() const;
    void require_room_to_watch() const;
    // Ends the watches with this tag. False if there were none.
    bool end(std::string_view tag);
    // Whether the client has read enough of its replies for more.
    [[nodiscard]] bool has_room() const;
    void queue(std::initializer_list<std::string_view> parts);
    void write_out();
    void wake();

private:
    void deliver_replies();
    bool may_go_on();
    void take_steps();
    bool read_requests();
    void begin_request();
    void flush();
    void watch();
    void lose_patience();

    Loop* loop_;
    const Desk* desk_;
    Terms terms_;
    LineSocket socket_;
    Timer next_turn_;
    Timer patience_;
    std::list<Exchange> exchanges_;
    std::vector<std::pair<Ref, message::Reply>> replies_;
    bool resuming_ = false;
    bool reading_ = true;
    bool awaits_room_ = false;
};

}  // namespace rmgr::protocol
