// One client connection that speaks the public protocol. It does all its work in `resume`, between
// the broker's commits, so replies and feeds only queue work for it.
#pragma once

#include <functional>
#include <initializer_list>
#include <list>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "cmd/broker/protocol/call.hpp"
#include "cmd/broker/protocol/services.hpp"
#include "cmd/io/line_socket.hpp"

namespace rmgr::protocol {

class Connection {
public:
    struct Options {
        Caller caller;
        std::size_t longest_line = 0;
        // If this is set, the user has too many connections, and may not submit or watch on this
        // one.
        std::optional<Error> over_limit;
        // If this returns false, `resume` is called in a later turn of the loop.
        std::function<bool()> has_turn;
        std::function<void(bool slow)> spend_turn;
        Callback closed;  // This destroys the connection, so nothing may follow it.
    };

    Connection(Loop& loop, UniqueFd socket, const BrokerServices& services, Options options);

    // This may call `closed`.
    void resume();
    void take_reply(Ref ref, message::Reply reply);
    void say_goodbye(bool restarting);

    // The connection's calls use the following.
    [[nodiscard]] Loop& loop() const { return *loop_; }
    [[nodiscard]] const BrokerServices& services() const { return *services_; }
    [[nodiscard]] const control::User& user() const { return *options_.caller.user; }
    Caller new_caller();
    void cancel_wait(Ref ref) const;
    void spend_turn(bool slow) const { options_.spend_turn(slow); }
    void require_within_limit() const;
    void require_room_to_watch() const;
    // Ends the waits and streams with this tag. Returns false if there were none.
    bool end(std::string_view tag);
    // Returns true if the client has read enough of its replies to be sent more.
    [[nodiscard]] bool has_room() const;
    void queue(std::initializer_list<std::string_view> parts);
    void write_out();
    void wake();

private:
    void deliver_replies();
    bool may_continue();
    void take_steps();
    bool read_requests();
    void begin_request();
    void flush();
    void watch();
    void on_stall();

    Loop* loop_;
    const BrokerServices* services_;
    Options options_;
    LineSocket socket_;
    Timer next_turn_;
    Timer stall_timer_;
    std::list<Call> calls_;
    std::vector<std::pair<Ref, message::Reply>> replies_;
    bool resuming_ = false;
    bool reading_ = true;
    bool awaits_room_ = false;
};

}  // namespace rmgr::protocol
