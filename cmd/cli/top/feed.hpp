// Keeps the scene up to date by following events. It has its own thread, so that a frozen broker or
// a hung disk never delays a key.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cmd/cli/top/mailbox.hpp"
#include "cmd/cli/top/scene_builder.hpp"

namespace rmgr::cli::top {

struct FeedRequests {
    Focus focus;
    std::vector<JobKey> cancels;
    bool reload = false;
};

struct FeedUpdate {
    std::shared_ptr<const Scene> scene;
    std::optional<std::string> outage;  // why the scene is not being kept up to date
    std::optional<std::string> notice;
    std::optional<Clock::time_point> busy_since;
    std::size_t cancels_done = 0;
    std::exception_ptr failure;  // set if the feed has ended
};

class Feed {
public:
    // `event_client` must be connected. It waits for events, and only it may restart a crashed
    // broker.
    Feed(Client event_client, const Selector& filter, Screen screen);

    // Returns only after a failure, which it posts as an update.
    void run() noexcept;

    Mailbox<FeedRequests>& requests() { return requests_; }
    Mailbox<FeedUpdate>& updates() { return updates_; }

private:
    void watch();
    std::int64_t reload_all();
    void follow_events();
    Duration refresh_scene();
    void cancel(const JobKey& key);
    void publish();
    [[nodiscard]] std::optional<Duration> tick() const;
    void report_outage(std::string text);
    void await_broker();

    Client event_client_;
    SceneBuilder builder_;
    Mailbox<FeedRequests> requests_;
    Mailbox<FeedUpdate> updates_;
    std::optional<WallTime> broker_started_at_;
};

}  // namespace rmgr::cli::top
