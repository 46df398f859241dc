#include "subscription.hpp"

namespace librmgr {

Json Subscription::next(std::int64_t id, std::int64_t& cursor, Deadline deadline) {
    if (id != id_ || cursor != handed_out_) {
        channel_.close();
        id_ = id;
        handed_out_ = received_ = cursor;
        taken_ = events_.size();
    }
    while (taken_ == events_.size()) {
        cursor = handed_out_ = received_;
        read_page(deadline);
    }
    Json event = std::move(events_[taken_++]);
    cursor = handed_out_ = event.at("sequence");
    return event;
}

void Subscription::read_page(Deadline deadline) {
    if (!channel_.is_open()) {
        Json request{{"op", "events"}, {"follow", true}};
        request[received_ < 0 ? "last" : "after"] = std::max<std::int64_t>(received_, 0);
        if (id_ != 0) request["ids"] = Json::array({id_});
        instance_->name_waiter(request);
        channel_.send(line_of(request), deadline);
        // The first reply comes at once, and even a timeout of 0 should give what is there.
        deadline = with_grace(deadline);
    }
    auto reply = channel_.receive(deadline);
    if (!reply) return;
    if (!reply->contains("more")) channel_.close();
    Json page = result_of(std::move(*reply));
    received_ = page.at("cursor");
    events_ = std::move(page.at("events"));
    taken_ = 0;
    if (page.at("gap") == true) {
        const std::int64_t sequence =
            events_.empty() ? received_ : events_.front().at("sequence").get<std::int64_t>() - 1;
        events_.insert(events_.begin(), Json{{"sequence", sequence}, {"event", "gap"}});
    }
}

}  // namespace librmgr
