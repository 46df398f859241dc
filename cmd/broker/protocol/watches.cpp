// Runs the public operations that stay open: `wait`, `events` and `resources`.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/api/operations/resource_tree.hpp"
#include "cmd/api/operations/wait.hpp"
#include "cmd/broker/protocol/connection.hpp"
#include "cmd/broker/protocol/dispatch.hpp"
#include "cmd/broker/protocol/feeds.hpp"
#include "core/base/text.hpp"
#include "store/queries/events.hpp"

namespace rmgr::protocol {
namespace {

struct WaitResult {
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

class WaitHandler {
public:
    WaitHandler(Call& call, op::Wait request)
        : call_(&call),
          request_(std::move(request)),
          deadline_(call.connection().loop(), [this] { time_out(); }) {
        call.request(message::Select{request_.select}, [this](message::JobIds& chosen) {
            wait_for(without_own_job(std::move(chosen.ids), request_.select, request_.waiter.job));
        });
    }

private:
    void wait_for(RangeSet ids) {
        call_->block_later_operations();
        call_->request(message::Wait{std::move(ids), request_.select.tasks, request_.follow,
                                     request_.waiter.job, request_.waiter.task},
                       [this](const message::WaitUpdate& update) { take(update); });
    }

    void take(const message::WaitUpdate& update) {
        unsuccessful_.add(update.unsuccessful);
        remaining_ = update.remaining;
        if (remaining_ == 0) {
            call_->finish({json_of(update)});
            return;
        }
        // Each update replaces the last one, so a slow reader may miss some.
        if (request_.follow && call_->connection().has_room())
            call_->send_partial({json_of(update)});
        // The timeout starts only now, so that a wait for jobs that have already ended never times
        // out.
        if (request_.timeout && !deadline_.running()) deadline_.start(*request_.timeout);
    }

    [[nodiscard]] std::string json_of(const message::WaitUpdate& update) const {
        WaitResult result{.succeeded = remaining_ == 0 && unsuccessful_.empty(),
                          .remaining = remaining_,
                          .tasks = update.tasks};
        unsuccessful_.for_each([&](JobId id) { result.unsuccessful.push_back(id); });
        return to_json(result);
    }

    void time_out() {
        call_->fail({ErrorKind::timeout,
                     fmt::format("the time is up, with {} unfinished", counted(remaining_, "job")),
                     "no job is affected; wait again, or cancel"});
    }

    Call* call_;
    op::Wait request_;
    Timer deadline_;
    RangeSet unsuccessful_;
    std::int64_t remaining_ = 0;
};

// Reads pages from the database at the client's pace until it has caught up and can join the feed.
// It returns to reading pages whenever the client falls behind, so that no backlog builds up in
// memory.
class EventsHandler {
public:
    EventsHandler(Call& call, op::Events request)
        : call_(&call),
          feed_(call.connection().services().events),
          from_(std::move(request.from)),
          follow_(request.follow),
          gap_(from_.after > feed_->last_sequence()) {
        from_.after = std::min(from_.after, feed_->last_sequence());
        read_page();
        if (follow_ && request.waiter.job) lend_cpus(request.waiter);
    }
    EventsHandler(const EventsHandler&) = delete;
    EventsHandler& operator=(const EventsHandler&) = delete;
    ~EventsHandler() { feed_->leave(subscriber_); }

private:
    void lend_cpus(const op::Waiter& waiter) {
        message::Wait wait{.tasks = from_.tasks,
                           .waiter = waiter.job,
                           .waiter_task = waiter.task,
                           .children = from_.ids.empty()};
        for (const JobId id : from_.ids) wait.ids.add(id);
        call_->request(std::move(wait), [](const message::WaitUpdate& /*update*/) {});
    }

    void read_page() {
        call_->request(from_, [this, last = feed_->last_sequence()](message::EventPage& page) {
            take_page(page, last);
        });
    }

    void take_page(const message::EventPage& page, std::int64_t last_when_asked) {
        const std::int64_t cursor =
            page.more ? page.cursor : std::max(page.cursor, last_when_asked);
        // The events that `last` skips do not count as a gap.
        if (std::exchange(from_.last, std::nullopt))
            from_.after = page.events.empty() ? cursor : page.events.front().sequence - 1;
        const std::string list = to_json(page.events);
        const bool is_last = !page.more && !follow_;
        send(std::string_view{list}.substr(1, list.size() - 2), page.events.size(), cursor,
             is_last);
        if (!is_last && (page.more || !feed_->join(subscriber_, cursor))) catch_up();
    }

    void catch_up() {
        call_->yield([this] { read_page(); });
    }

    [[nodiscard]] bool wants(const EventRecord& event) const {
        if (event.sequence <= from_.after) return false;
        return from_.ids.empty() ||
               (event.job && std::ranges::binary_search(from_.ids, *event.job) &&
                concerns(event, from_.tasks));
    }

    bool take_update(const EventFeed::Update& update) {
        if (update.cursor <= from_.after) return true;
        if (!call_->connection().has_room()) {
            catch_up();
            return false;
        }
        if (from_.ids.empty() && from_.after == update.after) {
            send(update.json, update.events.size(), update.cursor);
            return true;
        }
        std::string json;
        std::size_t count = 0;
        for (std::size_t index = 0; index < update.events.size(); ++index) {
            if (wants(update.events[index]))
                (json += count++ > 0 ? "," : "") += update.parts[index];
        }
        send(json, count, update.cursor);
        return true;
    }

    // Sequence numbers are consecutive, so a missing one was pruned.
    void send(std::string_view events, std::size_t count, std::int64_t cursor,
              bool is_last = false) {
        const std::int64_t passed = cursor - std::exchange(from_.after, cursor);
        const bool gap =
            std::exchange(gap_, false) || (from_.ids.empty() && std::cmp_greater(passed, count));
        if (std::exchange(has_replied_, true) && count == 0 && !gap && !is_last) return;
        const std::string rest = fmt::format(R"(],"cursor":{},"gap":{}}})", cursor, gap);
        const std::initializer_list<std::string_view> result{R"({"events":[)", events, rest};
        is_last ? call_->finish(result) : call_->send_partial(result);
    }

    Call* call_;
    EventFeed* feed_;
    message::Events from_;  // Its `after` is the cursor of this call.
    bool follow_;
    bool gap_;
    bool has_replied_ = false;
    EventFeed::Subscriber subscriber_{
        [this](const EventFeed::Update& update) { return take_update(update); },
        [this](const Error& error) { call_->fail(error); }};
};

class ResourcesHandler {
public:
    ResourcesHandler(Call& call, const message::Resources& which, const std::string& json)
        : call_(&call), feed_(call.connection().services().resources) {
        subscriber_.which = which;
        call_->send_partial({last_sent_ = json});
        feed_->join(subscriber_);
    }
    ResourcesHandler(const ResourcesHandler&) = delete;
    ResourcesHandler& operator=(const ResourcesHandler&) = delete;
    ~ResourcesHandler() { feed_->leave(subscriber_); }

private:
    void take(const std::string& json) {
        if (json == last_sent_) return;
        if (call_->connection().has_room()) {
            call_->send_partial({last_sent_ = json});
        } else {
            call_->yield([this] { feed_->notify(); });
        }
    }

    Call* call_;
    ResourceFeed* feed_;
    std::string last_sent_;
    ResourceFeed::Subscriber subscriber_{{},
                                         [this](const std::string& json) { take(json); },
                                         [this](const Error& error) { call_->fail(error); }};
};

}  // namespace

void perform(Call& call, op::Wait request) {
    call.keep_open(request.follow ? Call::Lifetime::stream : Call::Lifetime::watch);
    call.make_state<WaitHandler>(call, std::move(request));
}

void perform(Call& call, op::Events request) {
    call.keep_open(Call::Lifetime::stream);
    call.make_state<EventsHandler>(call, std::move(request));
}

void perform(Call& call, const op::Resources& request) {
    if (request.follow) call.keep_open(Call::Lifetime::stream);
    call.request(request.which, [&call, request](const message::ResourceReport& report) {
        const std::string json = resources_json(report, request.which);
        if (request.follow) {
            call.make_state<ResourcesHandler>(call, request.which, json);
        } else {
            call.finish({json});
        }
    });
}

}  // namespace rmgr::protocol
