#include "cmd/api/wire/stream_ends.hpp"

#include <algorithm>

namespace rmgr {

void StreamSender::transmit(Link& link) {
    if (sent_ == held_.size() && finish_sent_ == finished_) return;
    link.send(StreamData{key_, channel_, offset_ + static_cast<std::int64_t>(sent_), finished_,
                         sent_ == 0},
              0, std::string_view{held_}.substr(sent_));
    sent_ = held_.size();
    finish_sent_ = finished_;
}

void StreamSender::acknowledge(const StreamAck& ack) {
    if (ack.offset <= offset_) return;
    const std::size_t count =
        std::min(static_cast<std::size_t>(ack.offset - offset_), held_.size());
    held_.erase(0, count);
    offset_ += static_cast<std::int64_t>(count);
    sent_ -= std::min(sent_, count);
}

void StreamSender::rewind() {
    sent_ = 0;
    finish_sent_ = false;
}

void StreamReceiver::receive(const StreamData& data, std::string_view payload) {
    const std::int64_t end = offset_ + static_cast<std::int64_t>(held_.size());
    if (data.offset < 0 || data.offset > end) return;
    const auto known = static_cast<std::size_t>(end - data.offset);
    // Bytes arrive twice when their acknowledgement was lost, so it is sent again.
    ack_owed_ = ack_owed_ || known > 0;
    payload.remove_prefix(std::min(known, payload.size()));
    if (held_.size() + payload.size() > stream_window) return;
    held_ += payload;
    finished_ = finished_ || data.last;
}

void StreamReceiver::consume(std::size_t count) {
    held_.erase(0, count);
    offset_ += static_cast<std::int64_t>(count);
    ack_owed_ = ack_owed_ || count > 0;
}

void StreamReceiver::acknowledge(Link& link) {
    if (std::exchange(ack_owed_, false)) link.send(StreamAck{key_, channel_, offset_});
}

}  // namespace rmgr
