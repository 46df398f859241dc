// Keeps a worker connected to a broker on another machine. It connects, joins, renews the lease,
// and reconnects for as long as it takes.
#pragma once

#include "cmd/api/instance/join_token.hpp"
#include "cmd/io/network.hpp"
#include "cmd/io/peer.hpp"
#include "core/messages/pool.hpp"
#include "exec/system/shortage.hpp"

namespace rmgr {

class BrokerConnector {
public:
    struct Handlers {
        std::function<void(Peer&)> joined;
        std::function<void(const Frame&)> frame;
        Callback lost;
        // The broker has refused this worker, and trying again would not help.
        std::function<void(const Error&)> refused;
        Callback removed;  // the node was removed; called before `refused`
    };
    struct Options {
        std::vector<Address> brokers;  // alternative addresses of one broker
        JoinToken token;
        Join join;
        std::string spool;
        std::string joined_mark;  // a file that exists once we have joined this broker
        Clock::time_point began = Clock::now();
    };

    BrokerConnector(Loop& loop, Options options, Handlers handlers);

    // Returns the reason why we are not connected.
    [[nodiscard]] const std::string& last_error() const { return last_error_; }

private:
    [[nodiscard]] const Address& address() const;
    void connect_to_broker();
    void on_connected();
    void on_frame(const Frame& frame);
    void on_heartbeat();
    void ping();
    void fail(const Error& error, bool is_final = false);

    Loop* loop_;
    Options options_;
    Handlers handlers_;
    UniqueFd connecting_;
    std::optional<FdWatcher> connect_watcher_;
    std::optional<Peer> peer_;
    std::optional<Welcome> welcome_;
    std::optional<Error> refusal_;
    Duration last_heard_{};
    Duration round_trip_{};
    Disks disks_;
    std::string last_error_ = "it is still connecting";
    std::size_t tries_ = 0;
    Backoff backoff_{std::chrono::milliseconds{50}, std::chrono::seconds{10}};
    Timer reconnect_;
    Timer heartbeat_;
};

}  // namespace rmgr
