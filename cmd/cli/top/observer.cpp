#include "cmd/cli/top/observer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/jobs/show_text.hpp"
#include "cmd/cli/jobs/why_text.hpp"
#include "cmd/cli/resource/list.hpp"
#include "cmd/client/records.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli::top {
namespace {

std::string filter_text(const Selector& filter) {
    std::vector<std::string> parts;
    if (filter.name) parts.push_back("named " + in_quotes(*filter.name));
    if (filter.user) parts.push_back("of " + printable(*filter.user));
    if (filter.queue) parts.push_back("in queue " + printable(*filter.queue));
    return join(parts, " ");
}

Cards cards_of(const message::NodeReport& node) {
    Cards cards{.total = std::ssize(node.gpus)};
    for (const message::GpuReport& gpu : node.gpus) {
        const std::string holders = holders_text(node.holders, holds_gpu(gpu.id));
        if (!holders.empty()) ++cards.booked;
        if (gpu.reading && gpu.reading->utilization)
            cards.utilizations.push_back(*gpu.reading->utilization);
        cards.descriptions.push_back(fmt::format("{}{}", gpu_text(gpu, node),
                                                 holders.empty() ? "" : ", held by " + holders));
    }
    return cards;
}

std::string heading_of(const JobRecord& job) {
    return fmt::format("{} ({})", subject_of(job), printable(job.name));
}

}  // namespace

Observer::Observer(const Instance& instance, const Selector& filter, Screen screen)
    : client_(instance, Client::Start::never),
      screen_(screen),
      jobs_(filter),
      scene_{.shared = instance.shared, .filter = filter_text(filter)} {}

void Observer::note_changes(const RangeSet& jobs) {
    changed_.add(jobs);
    stale_ = {.all_jobs = stale_.all_jobs || changed_.size() > message::page_size};
}

void Observer::note_unknown_changes() {
    stale_ = {};
}

void Observer::note_time_passed() {
    stale_.status = stale_.cards = stale_.page = true;
}

void Observer::look(const Focus& focus) {
    try {
        fill(focus);
    } catch (const Error& error) {
        // No event tells of a job that is pruned.
        if (error.kind() != ErrorKind::not_found) throw;
        jobs_.forget();
        note_unknown_changes();
        fill(focus);
    }
}

void Observer::fill(const Focus& focus) {
    const Focus before = std::exchange(scene_.focus, focus);
    if (focus.page != before.page || focus.subject != before.subject) stale_.page = true;
    if (focus.subject != before.subject || focus.page == Page::jobs) log_ = {};

    if (stale_.status) update_status();
    const bool has_bars = focus.page == Page::jobs || focus.page == Page::nodes;
    if (has_bars && stale_.cards) update_cards();
    if (focus.page == Page::jobs) {
        if (stale_.order || focus.array != scene_.array) update_order();
        update_rows();
    } else if (!has_bars && focus.page != Page::help && stale_.page) {
        write_page();
    }
}

bool Observer::measure() {
    if (scene_.focus.page != Page::jobs || !meter_.read(client_, scene_.rows)) return false;
    meter_.fill(scene_.rows);
    return true;
}

void Observer::update_status() {
    scene_.status = client_.call(message::Status{});
    scene_.pooled = scene_.status.workers.size() > 1;
    stale_.status = false;
}

// That report names every running task, so a pool without GPUs is spared it.
void Observer::update_cards() {
    std::vector<std::optional<std::int64_t>> workers;
    workers.reserve(scene_.status.workers.size());
    for (const message::WorkerStatus& worker : scene_.status.workers) workers.push_back(worker.pid);
    if (!scene_.cards.empty() || workers != searched_workers_) {
        const message::ResourceReport report = client_.call(message::Resources{});
        scene_.cards.clear();
        for (const message::NodeReport& node : report.pool.nodes) {
            if (!node.gpus.empty()) scene_.cards[node.name] = cards_of(node);
        }
    }
    searched_workers_ = std::move(workers);
    stale_.cards = false;
}

void Observer::update_order() {
    scene_.rows.clear();
    scene_.text.clear();
    if (const auto array = scene_.focus.array) {
        try {
            const JobRecord job = fetch_record(client_, *array);
            scene_.array_title =
                fmt::format("Tasks of {}: {}", heading_of(job), counts_text(job.tasks));
            scene_.order = std::make_shared<Order>(task_order(client_, *array));
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::not_found) throw;
            scene_.array_title = error.what();
            scene_.order = std::make_shared<Order>();
        }
    } else {
        stale_.all_jobs ? jobs_.update_all(client_) : jobs_.update(client_, changed_);
        stale_.all_jobs = false;
        changed_ = {};
        scene_.order = std::make_shared<Order>(jobs_.entries());
    }
    scene_.array = scene_.focus.array;
    stale_.order = false;
}

void Observer::update_rows() {
    const Order& order = *scene_.order;
    const std::size_t reach = scene_.focus.reach;
    const std::size_t middle = locate(order, scene_.focus.cursor, reach);
    Rows before = std::exchange(scene_.rows, {});
    Selector missing;
    for (std::size_t index = middle - std::min(middle, reach);
         index < std::min(order.size(), middle + reach); ++index) {
        const JobKey& key = order[index].key;
        if (scene_.rows.insert(before.extract(key)).inserted) continue;
        if (missing.ids.empty() || !key.task) missing.ids.push_back(key.id);
        if (key.task) missing.tasks.push_back({key.id, *key.task, *key.task});
    }
    if (missing.ids.empty()) return;
    for_each_record(client_, {.select = missing}, {}, [&](JobRecord& job) {
        const JobKey key = JobKey::of(job);
        scene_.rows[key].job = std::move(job);
    });
    meter_.fill(scene_.rows);
}

// Whatever goes wrong is the page's text. If the broker has gone, the feed finds that out itself.
void Observer::write_page() {
    const auto& [id, task] = scene_.focus.subject;
    const Page page = scene_.focus.page;
    scene_.title = id_text(id, task);
    try {
        if (page == Page::output || page == Page::errors) {
            const JobRecord job = log_.choose(client_, scene_.focus.subject);
            scene_.title = fmt::format("{} of {}, {}", page == Page::errors ? "Errors" : "Log",
                                       heading_of(job), name_of(job.state));
            scene_.text = log_.read(client_, job, page == Page::errors);
        } else {
            JobRecord job = fetch_record(client_, id, task);
            scene_.title = (page == Page::why ? "rmgr why " : "rmgr show ") + id_text(job);
            scene_.text = page == Page::why ? why_text(client_, job, screen_)
                                            : show_text(client_, job, screen_);
        }
    } catch (const Error& error) {
        scene_.text = screen_.paint(printable(error.line()), Colour::yellow);
    }
    stale_.page = false;
}

}  // namespace rmgr::cli::top
