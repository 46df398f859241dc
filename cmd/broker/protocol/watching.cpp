// The public requests that last: `wait`, `events` and `resources`.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/operations/wait.hpp"
#include "cmd/broker/protocol/conversation.hpp"
#include "cmd/broker/protocol/feeds.hpp"
#include "cmd/broker/protocol/operations.hpp"
#include "core/base/text.hpp"
#include "store/queries/events.hpp"

namespace rmgr::protocol {
namespace {

struct Standings {
    bool succeeded = false;
    std::vector<JobId> unsuccessful;
    std::int64_t remaining = 0;
    TaskCounts tasks;

    static void fields(auto& self, auto& visit) {
        visit("succeeded", self.succeeded);
        visit("unsuccessful", self.unsuccessful);
        visit("remaining", self.remaining);
        visit("tasks", self.tasks);
    }
};

class Waiting {
public:
    Waiting(Exchange& exchange, Wait request)
        : exchange_(&exchange),
          request_(std::move(request)),
          deadline_(exchange.conversation().loop(), [this] { time_out(); }) {
        exchange.ask(message::Select{request_.select}, [this](message::JobIds& chosen) {
            wait_for(without_own_job(std::move(chosen.ids), request_.select, request_.waiter.job));
        });
    }

private:
    void wait_for(RangeSet ids) {
        exchange_->hold_the_line(true);
        exchange_->ask(message::Wait{std::move(ids), request_.select.tasks, request_.follow,
                                     request_.waiter.job, request_.waiter.task},
                       [this](const message::WaitNews& news) { take(news); });
    }

    void take(const message::WaitNews& news) {
        unsuccessful_.add(news.unsuccessful);
        remaining_ = news.remaining;
        if (remaining_ == 0) {
            exchange_->finish({json_of(news)});
            return;
        }
        // Each supersedes the last, so a slow reader can do without some.
        if (request_.follow && exchange_->conversation().has_room())
            exchange_->tell({json_of(news)});
        // Only now, so that no timeout is too short for jobs that have ended.
        if (request_.timeout && !deadline_.running()) deadline_.start(*request_.timeout);
    }

    [[nodiscard]] std::string json_of(const message::WaitNews& news) const {
        Standings standings{.succeeded = remaining_ == 0 && unsuccessful_.empty(),
                            .remaining = remaining_,
                            .tasks = news.tasks};
        unsuccessful_.for_each([&](JobId id) { standings.unsuccessful.push_back(id); });
        return to_json(standings);
    }

    void time_out() {
        exchange_->fail(
            {ErrorKind::timeout,
             fmt::format("the time is up, with {} unfinished", counted(remaining_, "job")),
             "no job is affected; wait again, or cancel"});
    }

    Exchange* exchange_;
    Wait request_;
    Timer deadline_;
    RangeSet unsuccessful_;
    std::int64_t remaining_ = 0;
};

// Reads pages from the database at its client's pace, until it has caught up and can join the
// feed. It goes back to that whenever the client falls behind, so nothing piles up.
class Following {
public:
    Following(Exchange& exchange, Events request)
        : exchange_(&exchange),
          feed_(exchange.conversation().desk().events),
          from_(std::move(request.from)),
          follow_(request.follow),
          gap_(from_.after > feed_->last_sequence()) {
        from_.after = std::min(from_.after, feed_->last_sequence());
        read_page();
        if (follow_ && request.waiter.job) lend_cpus(request.waiter);
    }
    Following(const Following&) = delete;
    Following& operator=(const Following&) = delete;
    ~Following() { feed_->leave(subscriber_); }

private:
    void lend_cpus(const Waiter& waiter) {
        message::Wait wait{.tasks = from_.tasks,
                           .waiter = waiter.job,
                           .waiter_task = waiter.task,
                           .children = from_.ids.empty()};
        for (const JobId id : from_.ids) wait.ids.add(id);
        exchange_->ask(std::move(wait), [](const message::WaitNews& /*news*/) {});
    }

    void read_page() {
        exchange_->ask(from_, [this, last = feed_->last_sequence()](message::EventPage& page) {
            take_page(page, last);
        });
    }

    void take_page(const message::EventPage& page, std::int64_t last_when_asked) {
        const std::int64_t cursor =
            page.more ? page.cursor : std::max(page.cursor, last_when_asked);
        // What `last` leaves out is no gap.
        if (std::exchange(from_.last, std::nullopt))
            from_.after = page.events.empty() ? cursor : page.events.front().sequence - 1;
        const std::string list = to_json(page.events);
        const bool is_last = !page.more && !follow_;
        send(std::string_view{list}.substr(1, list.size() - 2), page.events.size(), cursor,
             is_last);
        if (!is_last && (page.more || !feed_->join(subscriber_, cursor))) catch_up();
    }

    void catch_up() {
        exchange_->proceed([this] { read_page(); });
    }

    [[nodiscard]] bool wants(const EventRecord& event) const {
        if (event.sequence <= from_.after) return false;
        return from_.ids.empty() ||
               (event.job && std::ranges::binary_search(from_.ids, *event.job) &&
                concerns(event, from_.tasks));
    }

    bool take_news(const EventFeed::News& news) {
        if (news.cursor <= from_.after) return true;
        if (!exchange_->conversation().has_room()) {
            catch_up();
            return false;
        }
        if (from_.ids.empty() && from_.after == news.after) {
            send(news.json, news.events.size(), news.cursor);
            return true;
        }
        std::string json;
        std::size_t count = 0;
        for (std::size_t index = 0; index < news.events.size(); ++index) {
            if (wants(news.events[index])) (json += count++ > 0 ? "," : "") += news.parts[index];
        }
        send(json, count, news.cursor);
        return true;
    }

    // Sequences are given out one by one, so any that is missing was pruned.
    void send(std::string_view events, std::size_t count, std::int64_t cursor,
              bool is_last = false) {
        const std::int64_t passed = cursor - std::exchange(from_.after, cursor);
        const bool gap =
            std::exchange(gap_, false) || (from_.ids.empty() && std::cmp_greater(passed, count));
        if (std::exchange(has_replied_, true) && count == 0 && !gap && !is_last) return;
        const std::string rest = fmt::format(R"(],"cursor":{},"gap":{}}})", cursor, gap);
        const std::initializer_list<std::string_view> result{R"({"events":[)", events, rest};
        is_last ? exchange_->finish(result) : exchange_->tell(result);
    }

    Exchange* exchange_;
    EventFeed* feed_;
    message::Events from_;  // its `after` is our cursor
    bool follow_;
    bool gap_;
    bool has_replied_ = false;
    EventFeed::Subscriber subscriber_{
        [this](const EventFeed::News& news) { return take_news(news); },
        [this](const Error& error) { exchange_->fail(error); }};
};

class ResourceWatch {
public:
    ResourceWatch(Exchange& exchange, const message::Resources& which, const std::string& json)
        : exchange_(&exchange), feed_(exchange.conversation().desk().resources) {
        subscriber_.which = which;
        exchange_->tell({told_ = json});
        feed_->join(subscriber_);
    }
    ResourceWatch(const ResourceWatch&) = delete;
    ResourceWatch& operator=(const ResourceWatch&) = delete;
    ~ResourceWatch() { feed_->leave(subscriber_); }

private:
    void take(const std::string& json) {
        if (json == told_) return;
        if (exchange_->conversation().has_room()) {
            exchange_->tell({told_ = json});
        } else {
            exchange_->proceed([this] { feed_->notify(); });
        }
    }

    Exchange* exchange_;
    ResourceFeed* feed_;
    std::string told_;
    ResourceFeed::Subscriber subscriber_{{},
                                         [this](const std::string& json) { take(json); },
                                         [this](const Error& error) { exchange_->fail(error); }};
};

}  // namespace

void perform(Exchange& exchange, Wait request) {
    exchange.prolong(request.follow ? Exchange::Span::stream : Exchange::Span::watch);
    exchange.keep<Waiting>(exchange, std::move(request));
}

void perform(Exchange& exchange, Events request) {
    exchange.prolong(Exchange::Span::stream);
    exchange.keep<Following>(exchange, std::move(request));
}

void perform(Exchange& exchange, const Resources& request) {
    if (request.follow) exchange.prolong(Exchange::Span::stream);
    exchange.ask(request.which, [&exchange, request](const message::ResourceReport& report) {
        const std::string json = resources_json(report, request.which);
        if (request.follow) {
            exchange.keep<ResourceWatch>(exchange, request.which, json);
        } else {
            exchange.finish({json});
        }
    });
}

}  // namespace rmgr::protocol
