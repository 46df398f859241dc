#include "cmd/broker/protocol/feeds.hpp"

#include <algorithm>

#include "cmd/api/operations/resource_tree.hpp"
#include "cmd/io/json.hpp"
#include "core/messages/jobs.hpp"

namespace rmgr::protocol {
namespace {

using namespace std::chrono_literals;

// Each subscriber costs a write and a wake-up, so updates are collected for longer when there are
// more.
constexpr Duration pause_per_subscriber = 1ms;
constexpr Duration shortest_pause = 5ms;
constexpr Duration longest_pause = 100ms;
constexpr Duration pause_between_pages = 1ms;
constexpr Duration pause_between_resources = 250ms;

void write_json(EventFeed::Update& update) {
    std::vector<std::pair<std::size_t, std::size_t>> spans;
    JsonWriter writer{update.json, JsonWriter::Nulls::write};
    for (const EventRecord& event : update.events) {
        if (!update.json.empty()) update.json += ',';
        const std::size_t start = update.json.size();
        writer.write(event);
        spans.emplace_back(start, update.json.size() - start);
    }
    for (const auto& [start, size] : spans)
        update.parts.push_back(std::string_view{update.json}.substr(start, size));
}

}  // namespace

Throttle::Throttle(Loop& loop, Callback callback)
    : timer_(loop, [this, callback = std::move(callback)] {
          last_ = Clock::now();
          callback();
      }) {}

void Throttle::schedule(Duration pause) {
    if (timer_.running()) return;
    // The delay is never zero, because libuv would run a timer that restarts itself with 0 before
    // all else.
    timer_.start(std::max(std::chrono::ceil<Duration>(last_ + pause - Clock::now()), Duration{1}));
}

EventFeed::EventFeed(Loop& loop, const Storage& storage, History& history)
    : storage_(&storage), history_(&history), throttle_(loop, [this] { publish(); }) {}

bool EventFeed::join(const Subscriber& subscriber, std::int64_t cursor) {
    if (subscribers_.empty()) cursor_ = cursor;
    if (cursor < cursor_) return false;
    subscribers_.push_back(&subscriber);
    if (cursor_ < last_sequence()) notify();
    return true;
}

void EventFeed::notify() {
    if (subscribers_.empty()) return;
    throttle_.schedule(
        std::clamp(pause_per_subscriber * std::ssize(subscribers_), shortest_pause, longest_pause));
}

void EventFeed::publish() {
    if (subscribers_.empty()) return;
    EventBatch batch;
    try {
        batch = history_->events({}, cursor_, message::page_size);
    } catch (const Error& error) {
        for (const Subscriber* subscriber : std::exchange(subscribers_, {}))
            subscriber->fail(error);
        return;
    }
    Update update{cursor_, batch.more ? batch.cursor : last_sequence(), std::move(batch.events)};
    write_json(update);
    cursor_ = update.cursor;
    std::erase_if(subscribers_, [&](const Subscriber* each) { return !each->take(update); });
    if (batch.more) throttle_.schedule(pause_between_pages);
}

ResourceFeed::ResourceFeed(Loop& loop, const control::ControlPlane& control)
    : control_(&control), throttle_(loop, [this] { publish(); }) {}

void ResourceFeed::join(const Subscriber& subscriber) {
    subscribers_.push_back(&subscriber);
    notify();
}

void ResourceFeed::notify() {
    if (!subscribers_.empty()) throttle_.schedule(pause_between_resources);
}

// This asks for no new GPU readings, because their arrival would trigger it again without end.
void ResourceFeed::publish() {
    std::map<std::pair<std::optional<std::string>, bool>, std::string> views;
    for (const Subscriber* subscriber : subscribers_) {
        const message::Resources& which = subscriber->which;
        std::string& json = views[{which.node, which.layouts}];
        try {
            if (json.empty()) json = resources_json(control_->resources(which), which);
            subscriber->take(json);
        } catch (const Error& error) {
            subscriber->fail(error);
        }
    }
}

}  // namespace rmgr::protocol
