// Keeps the scene up to date, from events. It has a thread of its own, so that a frozen broker or a
// hung disk never holds up a key.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cmd/cli/top/mailbox.hpp"
#include "cmd/cli/top/observer.hpp"

namespace rmgr::cli::top {

struct Wishes {
    Focus focus;
    std::vector<JobKey> cancels;
    bool reload = false;
};

struct News {
    std::shared_ptr<const Scene> scene;
    std::optional<std::string> outage;  // why the scene is not being kept up to date
    std::optional<std::string> remark;
    std::optional<Clock::time_point> busy_since;
    std::size_t cancels_done = 0;
    std::exception_ptr failure;  // the feed has ended
};

class Feed {
public:
    // `herald` is connected. It waits for events, and it alone may restart a broker that crashed.
    Feed(Client herald, const Selector& filter, Screen screen);

    // Returns only after a failure, which is then in the news.
    void run() noexcept;

    Mailbox<Wishes>& wishes() { return wishes_; }
    Mailbox<News>& news() { return news_; }

private:
    void watch();
    std::int64_t start_afresh();
    void follow_events();
    Duration serve();
    void cancel(const JobKey& key);
    void publish();
    [[nodiscard]] std::optional<Duration> tick() const;
    void report_outage(std::string text);
    void await_broker();

    Client herald_;
    Observer observer_;
    Mailbox<Wishes> wishes_;
    Mailbox<News> news_;
    std::optional<WallTime> broker_started_at_;
};

}  // namespace rmgr::cli::top
