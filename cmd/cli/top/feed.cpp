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

// After a refresh, the broker is left alone for several times as long as it took, within these
// bounds.
constexpr int rest_factor = 10;
constexpr Duration shortest_rest = 250ms;
constexpr Duration longest_rest = 2s;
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

Feed::Feed(Client herald, const Selector& filter, Screen screen)
    : herald_(std::move(herald)), observer_(herald_.instance(), filter, screen) {}

void Feed::run() noexcept {
    try {
        for (;;) {
            try {
                watch();
                report_outage("the broker has gone; waiting for the next one");
                herald_.reconnect();
            } catch (const Error& error) {
                report_outage(printable(error.line()));
                await_broker();
            }
        }
    } catch (...) {
        news_.post([](News& news) { news.failure = std::current_exception(); });
    }
}

// Until the herald's connection is lost.
void Feed::watch() {
    herald_.link().flush();
    try {
        if (observer_.client().try_connect()) follow_events();
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::unreachable) throw;
    }
    // The broker's last words tell a stop from a crash.
    herald_.await(no_request, Clock::now() + longest_rest);
}

// The cursor is taken before the look, so that no change can fall between the two.
std::int64_t Feed::start_afresh() {
    observer_.note_unknown_changes();
    return observer_.client().call(message::Events{.last = 0}).cursor;
}

void Feed::follow_events() {
    std::int64_t cursor = start_afresh();
    Duration rest = serve();
    Deadline next_ask = Clock::now() + rest;
    Deadline next_tick;
    for (;;) {
        const auto interval = tick();
        next_tick = interval ? sooner(next_tick, Deadline{Clock::now() + std::max(*interval, rest)})
                             : Deadline{};
        std::array<pollfd, 2> sources{{{herald_.link().fd(), POLLIN}, {wishes_.fd(), POLLIN}}};
        poll_until(sources, sooner(next_ask, next_tick));
        if (sources[0].revents != 0 && !herald_.link().fill()) return;
        std::optional<message::EventPage> page;
        while (const auto frame = herald_.next()) page = frame->as<message::EventPage>();

        if (take_if_due(next_ask)) herald_.send(message::Events{.after = cursor, .wait = true});
        const bool ticked = take_if_due(next_tick);
        if (ticked) observer_.note_time_passed();
        if (page) {
            // Looking at every job is cheaper than reading a long burst to its end.
            observer_.note_changes(jobs_in(*page));
            cursor = page->more ? start_afresh() : page->cursor;
            rest = serve();
            next_ask = Clock::now() + rest;
        } else if (ticked || sources[1].revents != 0) {
            rest = serve();
        }
    }
}

// Returns how long to leave the broker alone.
Duration Feed::serve() {
    const auto start = Clock::now();
    news_.post([&](News& news) { news.busy_since = start; });
    const Wishes wishes = wishes_.take([](Wishes& left) { left = {left.focus}; });
    for (const JobKey& key : wishes.cancels) cancel(key);
    if (wishes.reload) observer_.note_unknown_changes();
    observer_.look(wishes.focus);
    publish();
    const auto taken = std::chrono::ceil<Duration>(Clock::now() - start);
    if (observer_.measure()) publish();
    news_.post([](News& news) { news.busy_since.reset(); });
    return std::clamp(taken * rest_factor, shortest_rest, longest_rest);
}

void Feed::cancel(const JobKey& key) {
    const std::string subject = subject_of({.id = key.id, .task = key.task});
    std::string outcome;
    try {
        const message::Changed reply = observer_.client().call(
            message::Change{message::Action::cancel, selector_for(key.id, key.task)});
        outcome = reply.changed.empty() ? subject + " needed no change" : "cancelled " + subject;
        if (!reply.refusals.empty()) outcome = reply.refusals.front();
    } catch (const Error& error) {
        outcome = error.kind() == ErrorKind::unreachable
                      ? "the broker went away, and may not have cancelled " + subject
                      : error.line();
    }
    news_.post([&](News& news) {
        news.remark = printable(outcome);
        ++news.cancels_done;
    });
}

void Feed::publish() {
    auto scene = std::make_shared<const Scene>(observer_.scene());
    const WallTime since = scene->status.started_at;
    const bool is_new = std::exchange(broker_started_at_, since).value_or(since) != since;
    news_.post([&](News& news) {
        news.scene = std::move(scene);
        news.outage.reset();
        if (is_new) news.remark = "a new broker took over at " + local_time(since);
    });
}

// Time changes nothing unless jobs run, or the broker's own worker is on its way.
std::optional<Duration> Feed::tick() const {
    const Scene& scene = observer_.scene();
    const auto is_starting = [](const message::WorkerStatus& worker) {
        return !worker.remote && !worker.pid;
    };
    if (std::ranges::any_of(scene.status.workers, is_starting)) return shortest_rest;
    if (scene.status.running == 0) return std::nullopt;
    const Page page = scene.focus.page;
    return page == Page::output || page == Page::errors ? log_interval : use_interval;
}

// A cancel must not be carried out long after it was asked for.
void Feed::report_outage(std::string text) {
    const std::size_t dropped =
        wishes_.take([](Wishes& left) { left.cancels.clear(); }).cancels.size();
    news_.post([&](News& news) {
        news.outage = std::move(text);
        news.busy_since.reset();
        news.cancels_done += dropped;
        if (dropped > 0) news.remark = "the broker went away before it was asked to cancel";
    });
}

// Starts none. While there is no socket, it sleeps until one is made.
void Feed::await_broker() {
    const Instance& instance = herald_.instance();
    const std::string folder = std::filesystem::path{instance.socket}.parent_path();
    const UniqueFd watcher{::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
    for (;;) {
        std::this_thread::sleep_for(retry_interval);
        const bool is_watched =
            !instance.outer && ::inotify_add_watch(watcher.get(), folder.c_str(),
                                                   IN_CREATE | IN_MOVED_TO | IN_MOVE_SELF) >= 0;
        read_all(watcher.get());
        try {
            if (herald_.try_connect()) break;
        } catch (const Error& error) {
            report_outage(printable(error.line()));
        }
        if (is_watched && !herald_.has_crashed()) await_readable(watcher.get());
    }
}

}  // namespace rmgr::cli::top
