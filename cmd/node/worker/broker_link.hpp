// The worker's link to the broker. Waking the broker for each short task would cost as much as the
// task, so results that are not urgent are sent in batches. Messages stay in order.
#pragma once

#include <cstddef>
#include <utility>

#include "cmd/io/peer.hpp"
#include "core/messages/worker.hpp"

namespace rmgr {

class BrokerLink {
public:
    BrokerLink(Loop& loop, Peer& peer) : peer_(&peer), hold_(loop, [this] { due_ = true; }) {}

    // Messages that are queued on this link are sent by the next `flush`.
    Link& link() {
        due_ = true;
        return peer_->link();
    }

    // `waiting` is the number of prefetched launches that are left for the attempt's slot.
    void send(const ResultReport& report, std::size_t waiting) {
        peer_->link().send(report);
        if (held_++ == 0) hold_.start(max_delay);
        // The broker needs time to prefetch more launches before the waiting ones run out.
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
