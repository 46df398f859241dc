// How the viewer reacts to keys and to new scenes. viewer_picture.cpp draws it.
#include "cmd/cli/top/viewer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/jobs/job_text.hpp"
#include "cmd/cli/top/job_order.hpp"
#include "core/base/text.hpp"

namespace rmgr::cli::top {
namespace {

// Returns the new position, or nothing if the key is not a movement key.
std::optional<std::size_t> moved(std::size_t from, std::size_t last, std::size_t page, char key) {
    switch (key) {
        case key::up: return from - std::min<std::size_t>(from, 1);
        case key::down: return std::min(from + 1, last);
        case key::page_up: return from - std::min(from, page);
        case key::page_down: return std::min(from + page, last);
        case key::home: return 0;
        case key::end: return last;
        default: return std::nullopt;
    }
}

std::optional<Page> page_about_job(char key) {
    switch (key) {
        case 'l': return Page::output;
        case 'e': return Page::errors;
        case 'w': return Page::why;
        case 's': return Page::show;
        default: return std::nullopt;
    }
}

}  // namespace

void Viewer::resize(Screen screen, std::size_t height) {
    const bool rewrap = std::exchange(screen_, screen).width != screen.width;
    focus_.reach = height_ = height;
    if (rewrap) lines_.clear();
}

void Viewer::show(std::shared_ptr<const Scene> scene) {
    scene_ = std::move(scene);
    relocate_cursor();
}

void Viewer::relocate_cursor() {
    if (has_list() && focus_.cursor.on)
        point_at(locate(*scene_->order, focus_.cursor, focus_.reach));
}

// The scene may still belong to an earlier focus.
bool Viewer::has_list() const {
    return scene_ && scene_->array == focus_.array;
}

bool Viewer::is_answered() const {
    return outage_ || (scene_ && scene_->focus == focus_);
}

bool Viewer::is_log() const {
    return focus_.page == Page::output || focus_.page == Page::errors;
}

const JobRecord* Viewer::selected() const {
    if (!has_list() || focus_.cursor.index >= scene_->order->size()) return nullptr;
    const auto row = scene_->rows.find(scene_->order->at(focus_.cursor.index).key);
    return row == scene_->rows.end() ? nullptr : &row->second.job;
}

void Viewer::point_at(std::size_t index) {
    const Order& order = *scene_->order;
    focus_.cursor = index < order.size() ? Cursor{index, order[index]} : Cursor{};
}

void Viewer::open(Page page) {
    focus_.page = page;
    title_.clear();
    text_.clear();
    lines_.clear();
    first_line_ = 0;
    following_ = is_log();
}

Reaction Viewer::press(char key) {
    notice_.clear();
    if (const auto asked = std::exchange(to_cancel_, std::nullopt)) {
        if ((key == 'y' || key == 'Y') && !outage_) return {.cancel = asked};
        notice_ = "nothing was cancelled";
        return {};
    }
    if (key == 'r' || key == key::redraw) return {.reload = true};
    if (key == 'q' && focus_.page == Page::jobs && !focus_.array) return {.quit = true};
    if (key == '?' || key == 'h') {
        open(focus_.page == Page::help ? Page::jobs : Page::help);
    } else if (key == 'n') {
        open(focus_.page == Page::nodes ? Page::jobs : Page::nodes);
    } else {
        focus_.page == Page::jobs ? press_in_list(key) : press_in_page(key);
    }
    return {};
}

void Viewer::press_in_list(char key) {
    if ((key == 'q' || key == key::back) && focus_.array) {
        focus_.array.reset();
        focus_.cursor = array_cursor_;
        relocate_cursor();
        return;
    }
    if (!has_list() || scene_->order->empty()) return;
    if (const auto index = moved(focus_.cursor.index, scene_->order->size() - 1, page_step_, key)) {
        point_at(*index);
        return;
    }
    const JobRecord* job = selected();
    const auto page = page_about_job(key);
    if (job == nullptr || (!page && key != key::enter && key != 'c')) return;
    point_at(focus_.cursor.index);
    if (key == 'c') {
        ask_to_cancel();
    } else if (!page && job->is_whole_array()) {
        focus_.array = job->id;
        array_cursor_ = std::exchange(focus_.cursor, {});
    } else {
        focus_.subject = JobKey::of(*job);
        open(page.value_or(Page::show));
    }
}

void Viewer::press_in_page(char key) {
    const std::size_t last = lines_.size() - std::min(lines_.size(), page_step_);
    const auto page = page_about_job(key);
    if (key == 'q' || key == key::back) {
        open(Page::jobs);
    } else if (page && focus_.page != Page::help && focus_.page != Page::nodes) {
        open(*page);
    } else if (const auto line = moved(first_line_, last, page_step_, key)) {
        first_line_ = *line;
        following_ = is_log() && *line == last;
    }
}

// The question stays about the job that is selected now, even if the list changes.
void Viewer::ask_to_cancel() {
    const JobRecord& job = *selected();
    if (has_ended(job.state)) {
        notice_ = subject_of(job) + " has already ended";
    } else if (outage_) {
        notice_ = "nothing can be cancelled until the broker answers";
    } else {
        to_cancel_ = JobKey::of(job);
        const TaskCounts& tasks = job.tasks;
        const std::string extent =
            counted(tasks.held + tasks.pending + tasks.running + tasks.paused, "unfinished task");
        question_ = fmt::format("Cancel {} {}{}{}? y/n", subject_of(job), in_quotes(job.name),
                                scene_->shared ? " of " + printable(job.user) : "",
                                job.is_whole_array() ? ", with its " + extent : "");
    }
}

}  // namespace rmgr::cli::top
