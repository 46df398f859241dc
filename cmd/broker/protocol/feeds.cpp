#include "cmd/broker/protocol/feeds.hpp"

#include <algorithm>

#include "cmd/api/operations/resource_tree.hpp"
#include "cmd/io/json.hpp"
#include "core/messages/jobs.hpp"

namespace rmgr::protocol {
namespace {

using namespace std::chrono_literals;

// Each subscriber costs a write and a wake-up, so the more there are, the longer news is gathered.
constexpr Duration pause_a_subscriber = 1ms;
constexpr Duration shortest_pause = 5ms;
constexpr Duration longest_pause = 100ms;
constexpr Duration pause_between_pages = 1ms;
constexpr Duration pause_between_resources = 250ms;

void write_json(EventFeed::News& news) {
    std::vector<std::pair<std::size_t, std::size_t>> spans;
    JsonWriter writer{news.json, JsonWriter::Nulls::write};
    for (const EventRecord& event : news.events) {
        if (!news.json.empty()) news.json += ',';
        const std::size_t start = news.json.size();
        writer.write(event);
        spans.emplace_back(start, news.json.size() - start);
    }
    for (const auto& [start, size] : spans)
        news.parts.push_back(std::string_view{news.json}.substr(start, size));
}

}  // namespace

Pace::Pace(Loop& loop, Callback callback)
    : timer_(loop, [this, callback = std::move(callback)] {
          last_ = Clock::now();
          callback();
      }) {}

void Pace::ask(Duration pause) {
    if (timer_.running()) return;
    // Never at once: libuv would run a timer that restarts itself so before all else.
    timer_.start(std::max(std::chrono::ceil<Duration>(last_ + pause - Clock::now()), Duration{1}));
}

EventFeed::EventFeed(Loop& loop, const Storage& storage, History& history)
    : storage_(&storage), history_(&history), pace_(loop, [this] { publish(); }) {}

bool EventFeed::join(const Subscriber& subscriber, std::int64_t cursor) {
    if (subscribers_.empty()) cursor_ = cursor;
    if (cursor < cursor_) return false;
    subscribers_.push_back(&subscriber);
    if (cursor_ < last_sequence()) notify();
    return true;
}

void EventFeed::notify() {
    if (subscribers_.empty()) return;
    pace_.ask(
        std::clamp(pause_a_subscriber * std::ssize(subscribers_), shortest_pause, longest_pause));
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
    News news{cursor_, batch.more ? batch.cursor : last_sequence(), std::move(batch.events)};
    write_json(news);
    cursor_ = news.cursor;
    std::erase_if(subscribers_, [&](const Subscriber* each) { return !each->take(news); });
    if (batch.more) pace_.ask(pause_between_pages);
}

std::string resources_json(const message::ResourceReport& report, const message::Resources& which) {
    return which.layouts ? to_json(pool_tree(report)) : to_json(report.pool);
}

ResourceFeed::ResourceFeed(Loop& loop, const control::ControlPlane& control)
    : control_(&control), pace_(loop, [this] { publish(); }) {}

void ResourceFeed::join(const Subscriber& subscriber) {
    subscribers_.push_back(&subscriber);
    notify();
}

void ResourceFeed::notify() {
    if (!subscribers_.empty()) pace_.ask(pause_between_resources);
}

// It asks for no fresh readings of GPUs, whose arrival would be news again, for ever.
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
