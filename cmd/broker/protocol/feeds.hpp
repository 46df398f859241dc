// Updates for the subscribers of the public protocol. They are collected for a moment, and then
// read and written as JSON once for all subscribers. No timer runs while there is no update or no
// subscriber.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cmd/io/loop.hpp"
#include "core/control/control_plane.hpp"
#include "core/job/event_record.hpp"
#include "core/messages/resources.hpp"

namespace rmgr::protocol {

// Runs the callback soon, but at least `pause` after its last run.
class Throttle {
public:
    Throttle(Loop& loop, Callback callback);
    void schedule(Duration pause);

private:
    Clock::time_point last_;
    Timer timer_;
};

class EventFeed {
public:
    // This holds all events after `after`, up to `cursor`.
    struct Update {
        std::int64_t after = 0;
        std::int64_t cursor = 0;
        std::vector<EventRecord> events;
        std::string json;  // This is the JSON of all events, separated by commas.
        std::vector<std::string_view> parts;  // Each is the part of `json` for one event.
    };
    struct Subscriber {
        // This returns false to leave the feed.
        std::function<bool(const Update&)> take;
        std::function<void(const Error&)> fail;
    };

    EventFeed(Loop& loop, const Storage& storage, History& history);

    [[nodiscard]] std::int64_t last_sequence() const { return storage_->last_event(); }
    // Returns false if the feed is already past `cursor`. The subscriber must then catch up by
    // itself.
    bool join(const Subscriber& subscriber, std::int64_t cursor);
    void leave(const Subscriber& subscriber) { std::erase(subscribers_, &subscriber); }
    void notify();

private:
    void publish();

    const Storage* storage_;
    History* history_;
    std::vector<const Subscriber*> subscribers_;
    std::int64_t cursor_ = 0;
    Throttle throttle_;
};

class ResourceFeed {
public:
    struct Subscriber {
        message::Resources which;
        // The JSON may be the same as last time.
        std::function<void(const std::string& json)> take;
        std::function<void(const Error&)> fail;
    };

    ResourceFeed(Loop& loop, const control::ControlPlane& control);

    void join(const Subscriber& subscriber);
    void leave(const Subscriber& subscriber) { std::erase(subscribers_, &subscriber); }
    // Call this whenever the resources may have changed.
    void notify();

private:
    void publish();

    const control::ControlPlane* control_;
    std::vector<const Subscriber*> subscribers_;
    Throttle throttle_;
};

}  // namespace rmgr::protocol
