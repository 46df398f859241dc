#include "cmd/cli/top/scene_builder.hpp"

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

GpuSummary gpu_summary_of(const message::NodeReport& node) {
    GpuSummary gpus{.total = std::ssize(node.gpus)};
    for (const message::GpuReport& gpu : node.gpus) {
        const std::string holders = holders_text(node.holders, holds_gpu(gpu.id));
        if (!holders.empty()) ++gpus.booked;
        if (gpu.reading && gpu.reading->utilization)
            gpus.utilizations.push_back(*gpu.reading->utilization);
        gpus.descriptions.push_back(fmt::format("{}{}", gpu_text(gpu, node),
                                                holders.empty() ? "" : ", held by " + holders));
    }
    return gpus;
}

std::string heading_of(const JobRecord& job) {
    return fmt::format("{} ({})", subject_of(job), printable(job.name));
}

}  // namespace

SceneBuilder::SceneBuilder(const Instance& instance, const Selector& filter, Screen screen)
    : client_(instance, Client::Start::never),
      screen_(screen),
      jobs_(filter),
      scene_{.shared = instance.shared, .filter = filter_text(filter)} {}

void SceneBuilder::note_changes(const RangeSet& jobs) {
    changed_.add(jobs);
    stale_ = {.all_jobs = stale_.all_jobs || changed_.size() > message::page_size};
}

void SceneBuilder::note_unknown_changes() {
    stale_ = {};
}

void SceneBuilder::note_time_passed() {
    stale_.status = stale_.gpus = stale_.page = true;
}

void SceneBuilder::refresh(const Focus& focus) {
    try {
        fill(focus);
    } catch (const Error& error) {
        // No event reports that a job was pruned.
        if (error.kind() != ErrorKind::not_found) throw;
        jobs_.forget();
        note_unknown_changes();
        fill(focus);
    }
}

void SceneBuilder::fill(const Focus& focus) {
    const Focus before = std::exchange(scene_.focus, focus);
    if (focus.page != before.page || focus.subject != before.subject) stale_.page = true;
    if (focus.subject != before.subject || focus.page == Page::jobs) log_ = {};

    if (stale_.status) update_status();
    const bool has_bars = focus.page == Page::jobs || focus.page == Page::nodes;
    if (has_bars && stale_.gpus) update_gpus();
    if (focus.page == Page::jobs) {
        if (stale_.order || focus.array != scene_.array) update_order();
        update_rows();
    } else if (!has_bars && focus.page != Page::help && stale_.page) {
        write_page();
    }
}

bool SceneBuilder::measure() {
    if (scene_.focus.page != Page::jobs || !sampler_.read(client_, scene_.rows)) return false;
    sampler_.fill(scene_.rows);
    return true;
}

void SceneBuilder::update_status() {
    scene_.status = client_.call(message::Status{});
    scene_.pooled = scene_.status.workers.size() > 1;
    stale_.status = false;
}

// The resource report lists every running task, so it is not repeated for a pool without GPUs.
void SceneBuilder::update_gpus() {
    std::vector<std::optional<std::int64_t>> workers;
    workers.reserve(scene_.status.workers.size());
    for (const message::WorkerStatus& worker : scene_.status.workers) workers.push_back(worker.pid);
    if (!scene_.gpus.empty() || workers != searched_workers_) {
        const message::ResourceReport report = client_.call(message::Resources{});
        scene_.gpus.clear();
        for (const message::NodeReport& node : report.pool.nodes) {
            if (!node.gpus.empty()) scene_.gpus[node.name] = gpu_summary_of(node);
        }
    }
    searched_workers_ = std::move(workers);
    stale_.gpus = false;
}

void SceneBuilder::update_order() {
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

void SceneBuilder::update_rows() {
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
    sampler_.fill(scene_.rows);
}

// An error becomes the page's text. If the broker has gone, the feed notices that separately.
void SceneBuilder::write_page() {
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
