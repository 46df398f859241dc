// News for the public protocol's subscribers. It is gathered for a moment, and then read and
// written as JSON once for all of them. With no news, or no subscriber, no timer runs.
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

// Calls back soon, but no sooner than `pause` after the last time.
class Pace {
public:
    Pace(Loop& loop, Callback callback);
    void ask(Duration pause);

private:
    Clock::time_point last_;
    Timer timer_;
};

class EventFeed {
public:
    // All events after `after`, up to `cursor`.
    struct News {
        std::int64_t after = 0;
        std::int64_t cursor = 0;
        std::vector<EventRecord> events;
        std::string json;                     // of each, with commas between
        std::vector<std::string_view> parts;  // of that, one for each event
    };
    struct Subscriber {
        // False to leave the feed.
        std::function<bool(const News&)> take;
        std::function<void(const Error&)> fail;
    };

    EventFeed(Loop& loop, const Storage& storage, History& history);

    [[nodiscard]] std::int64_t last_sequence() const { return storage_->last_event(); }
    // False if the feed has gone past `cursor`, so that the subscriber must catch up by itself.
    bool join(const Subscriber& subscriber, std::int64_t cursor);
    void leave(const Subscriber& subscriber) { std::erase(subscribers_, &subscriber); }
    void notify();

private:
    void publish();

    const Storage* storage_;
    History* history_;
    std::vector<const Subscriber*> subscribers_;
    std::int64_t cursor_ = 0;
    Pace pace_;
};

// As `resource list` or `resource tree` prints it.
std::string resources_json(const message::ResourceReport& report, const message::Resources& which);

class ResourceFeed {
public:
    struct Subscriber {
        message::Resources which;
        std::function<void(const std::string& json)> take;  // which may be as it was
        std::function<void(const Error&)> fail;
    };

    ResourceFeed(Loop& loop, const control::ControlPlane& control);

    void join(const Subscriber& subscriber);
    void leave(const Subscriber& subscriber) { std::erase(subscribers_, &subscriber); }
    // Something may have changed.
    void notify();

private:
    void publish();

    const control::ControlPlane* control_;
    std::vector<const Subscriber*> subscribers_;
    Pace pace_;
};

}  // namespace rmgr::protocol
