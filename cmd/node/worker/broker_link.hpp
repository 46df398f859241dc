// The worker's connection to the broker. Waking the broker for each brief task would cost as much
// as the task, so results that it need not act on at once are sent in batches. Order is kept.
#pragma once

#include <cstddef>
#include <utility>

#include "cmd/io/peer.hpp"
#include "core/messages/worker.hpp"

namespace rmgr {

class BrokerLink {
public:
    BrokerLink(Loop& loop, Peer& peer) : peer_(&peer), hold_(loop, [this] { due_ = true; }) {}

    // What is queued here goes with the next `flush`.
    Link& link() {
        due_ = true;
        return peer_->link();
    }

    // `waiting` is how many launches still wait ahead for the slot that it had.
    void send(const ResultReport& report, std::size_t waiting) {
        peer_->link().send(report);
        if (held_++ == 0) hold_.start(max_delay);
        // The broker needs time to send more before those run out.
        due_ = due_ || !report.successor || waiting < 2 * held_;
    }

    void flush() {
        if (!std::exchange(due_, false)) return;
        held_ = 0;
        hold_.stop();
        peer_->flush();
    }

private:
    static constexpr Duration max_delay = std::chrono::milliseconds{20};

    Peer* peer_;
    Timer hold_;
    std::size_t held_ = 0;
    bool due_ = false;
};

}  // namespace rmgr
