#include "cmd/cli/top/feed.hpp"

#include <fmt/core.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <thread>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/client/records.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli::top {
namespace {

using namespace std::chrono_literals;

// To limit the broker's load, each refresh is followed by a pause that is several times as long,
// within these bounds.
constexpr int pause_factor = 10;
constexpr Duration shortest_pause = 250ms;
constexpr Duration longest_pause = 2s;
constexpr Duration use_interval = 1s;
constexpr Duration log_interval = 250ms;
constexpr Duration retry_interval = 500ms;
constexpr Ref no_request = -1;

bool take_if_due(Deadline& deadline) {
    if (!deadline || Clock::now() < *deadline) return false;
    deadline.reset();
    return true;
}

RangeSet jobs_in(const message::EventPage& page) {
    RangeSet jobs;
    for (const EventRecord& event : page.events) {
        if (event.job) jobs.add(*event.job);
    }
    return jobs;
}

}  // namespace

Feed::Feed(Client event_client, const Selector& filter, Screen screen)
    : event_client_(std::move(event_client)), builder_(event_client_.instance(), filter, screen) {}

void Feed::run() noexcept {
    try {
        for (;;) {
            try {
                watch();
                report_outage("the broker has gone; waiting for the next one");
                event_client_.reconnect();
            } catch (const Error& error) {
                report_outage(printable(error.line()));
                await_broker();
            }
        }
    } catch (...) {
        updates_.post([](FeedUpdate& update) { update.failure = std::current_exception(); });
    }
}

// Returns when the connection for events is lost.
void Feed::watch() {
    event_client_.link().flush();
    try {
        if (builder_.client().try_connect()) follow_events();
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::unreachable) throw;
    }
    // The broker's last message shows whether it stopped or crashed.
    event_client_.await(no_request, Clock::now() + longest_pause);
}

// The cursor is read before the refresh, so that no change between the two is missed.
std::int64_t Feed::reload_all() {
    builder_.note_unknown_changes();
    return builder_.client().call(message::Events{.last = 0}).cursor;
}

void Feed::follow_events() {
    std::int64_t cursor = reload_all();
    Duration pause = refresh_scene();
    Deadline next_ask = Clock::now() + pause;
    Deadline next_tick;
    for (;;) {
        const auto interval = tick();
        next_tick = interval
                        ? sooner(next_tick, Deadline{Clock::now() + std::max(*interval, pause)})
                        : Deadline{};
        std::array<pollfd, 2> sources{
            {{event_client_.link().fd(), POLLIN}, {requests_.fd(), POLLIN}}};
        poll_until(sources, sooner(next_ask, next_tick));
        if (sources[0].revents != 0 && !event_client_.link().fill()) return;
        std::optional<message::EventPage> page;
        while (const auto frame = event_client_.next()) page = frame->as<message::EventPage>();

        if (take_if_due(next_ask))
            event_client_.send(message::Events{.after = cursor, .wait = true});
        const bool ticked = take_if_due(next_tick);
        if (ticked) builder_.note_time_passed();
        if (page) {
            // Reloading every job is cheaper than reading a long burst of events to its end.
            builder_.note_changes(jobs_in(*page));
            cursor = page->more ? reload_all() : page->cursor;
            pause = refresh_scene();
            next_ask = Clock::now() + pause;
        } else if (ticked || sources[1].revents != 0) {
            pause = refresh_scene();
        }
    }
}

// Refreshes the scene, and returns how long to pause before the next refresh.
Duration Feed::refresh_scene() {
    const auto start = Clock::now();
    updates_.post([&](FeedUpdate& update) { update.busy_since = start; });
    const FeedRequests requests = requests_.take([](FeedRequests& left) { left = {left.focus}; });
    for (const JobKey& key : requests.cancels) cancel(key);
    if (requests.reload) builder_.note_unknown_changes();
    builder_.refresh(requests.focus);
    publish();
    const auto taken = std::chrono::ceil<Duration>(Clock::now() - start);
    if (builder_.measure()) publish();
    updates_.post([](FeedUpdate& update) { update.busy_since.reset(); });
    return std::clamp(taken * pause_factor, shortest_pause, longest_pause);
}

void Feed::cancel(const JobKey& key) {
    const std::string subject = subject_of({.id = key.id, .task = key.task});
    std::string outcome;
    try {
        const message::Changed reply = builder_.client().call(
            message::Change{message::Action::cancel, selector_for(key.id, key.task)});
        outcome = reply.changed.empty() ? subject + " needed no change" : "cancelled " + subject;
        if (!reply.refusals.empty()) outcome = reply.refusals.front();
    } catch (const Error& error) {
        outcome = error.kind() == ErrorKind::unreachable
                      ? "the broker went away, and may not have cancelled " + subject
                      : error.line();
    }
    updates_.post([&](FeedUpdate& update) {
        update.notice = printable(outcome);
        ++update.cancels_done;
    });
}

void Feed::publish() {
    auto scene = std::make_shared<const Scene>(builder_.scene());
    const WallTime since = scene->status.started_at;
    const bool is_new = std::exchange(broker_started_at_, since).value_or(since) != since;
    updates_.post([&](FeedUpdate& update) {
        update.scene = std::move(scene);
        update.outage.reset();
        if (is_new) update.notice = "a new broker took over at " + local_time(since);
    });
}

// No periodic refresh is needed unless jobs are running, or the local worker is starting.
std::optional<Duration> Feed::tick() const {
    const Scene& scene = builder_.scene();
    const auto is_starting = [](const message::WorkerStatus& worker) {
        return !worker.remote && !worker.pid;
    };
    if (std::ranges::any_of(scene.status.workers, is_starting)) return shortest_pause;
    if (scene.status.running == 0) return std::nullopt;
    const Page page = scene.focus.page;
    return page == Page::output || page == Page::errors ? log_interval : use_interval;
}

// A cancel must not be carried out long after it was asked for.
void Feed::report_outage(std::string text) {
    const std::size_t dropped =
        requests_.take([](FeedRequests& left) { left.cancels.clear(); }).cancels.size();
    updates_.post([&](FeedUpdate& update) {
        update.outage = std::move(text);
        update.busy_since.reset();
        update.cancels_done += dropped;
        if (dropped > 0) update.notice = "the broker went away before it was asked to cancel";
    });
}

// Waits for a broker without starting one. If there is no socket, it sleeps until one is created.
void Feed::await_broker() {
    const Instance& instance = event_client_.instance();
    const std::string folder = std::filesystem::path{instance.socket}.parent_path();
    const UniqueFd watcher{::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
    for (;;) {
        std::this_thread::sleep_for(retry_interval);
        const bool is_watched =
            !instance.outer && ::inotify_add_watch(watcher.get(), folder.c_str(),
                                                   IN_CREATE | IN_MOVED_TO | IN_MOVE_SELF) >= 0;
        read_all(watcher.get());
        try {
            if (event_client_.try_connect()) break;
        } catch (const Error& error) {
            report_outage(printable(error.line()));
        }
        if (is_watched && !event_client_.has_crashed()) await_readable(watcher.get());
    }
}

}  // namespace rmgr::cli::top
