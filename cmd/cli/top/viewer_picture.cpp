// Draws the viewer's pages and its footer.
#include <fmt/core.h>

#include <algorithm>

#include "cmd/cli/top/gauges.hpp"
#include "cmd/cli/top/job_table.hpp"
#include "cmd/cli/top/viewer.hpp"

namespace rmgr::cli::top {
namespace {

constexpr std::string_view help_text =
    "Up Down, k j        Move\n"
    "PgUp PgDn, b Space  Move by a screen\n"
    "Home End, g G       Go to the top, or to the end\n"
    "Enter               List an array's tasks, or describe a job\n"
    "s                   Describe the job, as 'rmgr show' does\n"
    "l, e                Follow its log, or its error log\n"
    "w                   Explain why it is waiting\n"
    "c                   Cancel it, after you confirm\n"
    "n                   List the nodes and GPUs\n"
    "r, Ctrl-L           Reload everything, and redraw\n"
    "Esc, q              Go back; in the list of jobs, q quits\n"
    "\n"
    "Started jobs come first, then waiting ones, then recently ended ones.\n"
    "The bars show what is booked. CPUS and PEAK MEM show used/requested.\n"
    "An array shows the CPUs of an average task, and the largest peak.\n"
    "\n"
    "A large pool has a sign for each node: . is idle, 1 to 9 are tenths of\n"
    "its CPUs, # is full, d drained, u unavailable and x unreachable.\n";

constexpr std::string_view pointer = "> ";
constexpr std::size_t fewest_rows = 3;

void append(Lines& lines, Lines more) {
    std::ranges::move(more, std::back_inserter(lines));
}

// Returns as many of the keys as fit, most important first, with `place` at the right.
std::string key_line(const std::vector<std::string_view>& keys, const std::string& place,
                     const Screen& screen) {
    const std::size_t width = screen.width.value_or(0);
    std::string line;
    std::size_t used = 0;
    for (const std::string_view key : keys) {
        if (used > 0 && used + key.size() + 2 + place.size() > width) break;
        const std::size_t space = key.find(' ');
        line += fmt::format("{}{}  ", screen.paint(key.substr(0, space), Colour::bold),
                            key.substr(space));
        used += key.size() + 2;
    }
    if (used + place.size() > width) return line;
    return line.append(width - used - place.size(), ' ') += place;
}

}  // namespace

Picture Viewer::paint() {
    Picture picture;
    // On the smallest screens, the footer takes room from the list only for an urgent message.
    const bool urgent = to_cancel_ || outage_ || !notice_.empty();
    const std::size_t reserved = urgent || height_ > fewest_rows ? footer().size() : 0;
    const std::size_t room = height_ - std::min(height_, reserved);
    if (room > 0) focus_.page == Page::jobs ? paint_list(picture, room) : paint_page(picture, room);
    picture.lines.resize(room);
    append(picture.lines, footer());
    return picture;
}

void Viewer::paint_list(Picture& picture, std::size_t room) {
    if (!scene_) return;
    Lines& lines = picture.lines;
    const std::size_t spare = room - std::min(room, fewest_rows + 2);
    lines = overview(*scene_, screen_, std::min(spare, std::max<std::size_t>(height_ / 2 - 1, 5)));
    if (!has_list()) return;
    if (!lines.empty()) lines.emplace_back();
    if (focus_.array && room > fewest_rows) {
        lines.push_back(screen_.paint(scene_->array_title, Colour::bold));
    } else if (!scene_->filter.empty() && room > fewest_rows) {
        lines.push_back(screen_.paint("Only jobs " + scene_->filter, Colour::bold));
    }
    const std::span order{*scene_->order};
    if (order.empty()) {
        if (!focus_.array)
            lines.emplace_back(scene_->filter.empty()
                                   ? "No jobs yet. 'rmgr submit COMMAND' queues one."
                                   : "No jobs match.");
        return;
    }

    const bool headed = room > 1;
    const std::size_t rows = page_step_ = room - lines.size() - (headed ? 1 : 0);
    const std::size_t index = focus_.cursor.index;
    first_row_ = std::clamp(std::min(first_row_, order.size() - std::min(order.size(), rows)),
                            index - std::min(index, rows - 1), index);
    const std::size_t width = screen_.width.value_or(0);
    const Screen beside_pointer{width - std::min(width, pointer.size()), screen_.colour};
    const auto shown = order.subspan(first_row_, std::min(rows, order.size() - first_row_));
    Lines table = job_table(*scene_, shown, beside_pointer);
    if (!headed) table.erase(table.begin());
    picture.highlighted = lines.size() + (headed ? 1 : 0) + index - first_row_;
    for (const std::string& line : table)
        lines.push_back(std::string{lines.size() == picture.highlighted ? pointer : "  "} + line);
}

// A log that is scrolled back is not updated, because its lines would move under the reader.
void Viewer::update_page() {
    const std::size_t width = screen_.width.value_or(1);
    if (focus_.page == Page::nodes) {
        title_ = "Nodes, and what is booked on them";
        if (scene_) lines_ = node_list(*scene_, screen_);
        return;
    }
    if (focus_.page == Page::help) {
        title_ = "Keys";
        text_ = help_text;
    } else if (scene_ && scene_->focus.page == focus_.page &&
               scene_->focus.subject == focus_.subject) {
        title_ = scene_->title;
        if ((following_ || !is_log()) && text_ != scene_->text) {
            text_ = scene_->text;
            lines_.clear();
        }
    }
    if (lines_.empty())
        lines_ = wrapped(text_, width, is_log() ? Break::anywhere : Break::at_spaces);
}

void Viewer::paint_page(Picture& picture, std::size_t room) {
    update_page();
    if (room > 1) {
        picture.lines.push_back(title_);
        picture.highlighted = 0;
    }
    page_step_ = room - picture.lines.size();
    const std::size_t last = lines_.size() - std::min(lines_.size(), page_step_);
    first_line_ = following_ ? last : std::min(first_line_, last);
    const auto shown = std::span{lines_}.subspan(first_line_, std::min(page_step_, lines_.size()));
    append(picture.lines, {shown.begin(), shown.end()});
}

Lines Viewer::footer() const {
    const auto message = [&](const std::string& text, Colour colour) {
        return wrapped(screen_.paint(text, colour), screen_.width.value_or(1), Break::at_spaces);
    };
    if (to_cancel_) return message(question_, Colour::yellow);
    Lines lines;
    if (outage_) lines = message("Out of date: " + *outage_, Colour::red);
    if (!notice_.empty()) append(lines, message(notice_, Colour::yellow));

    if (focus_.page == Page::jobs) {
        const std::size_t count = has_list() ? scene_->order->size() : 0;
        lines.push_back(key_line(
            {focus_.array ? "q back" : "q quit", "? help", "l log", "w why", "c cancel",
             "Enter open", "n nodes"},
            count > 0 ? fmt::format("{}/{}", focus_.cursor.index + 1, count) : "", screen_));
    } else if (focus_.page == Page::help || focus_.page == Page::nodes) {
        lines.push_back(key_line({"q back", "Up/Down scroll"}, "", screen_));
    } else {
        const std::string state = following_ ? "following" : "End follows";
        lines.push_back(
            key_line({"q back", "Up/Down scroll", "l log", "e errors", "w why", "s show"},
                     is_log() ? state : "", screen_));
    }
    return lines;
}

}  // namespace rmgr::cli::top
