#include "cmd/cli/wait/progress_bar.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace rmgr::cli {
namespace {

using Seconds = std::chrono::duration<double>;

// The rate is measured over at least this much time, and at least this many tasks.
constexpr Duration rate_window = std::chrono::seconds{30};
constexpr std::int64_t tasks_in_window = 20;
constexpr std::size_t widest_bar = 30;
constexpr std::size_t narrowest_bar = 5;
constexpr std::size_t usual_width = 80;

std::int64_t ended_in(const TaskCounts& tasks) {
    return tasks.succeeded + tasks.failed + tasks.cancelled + tasks.skipped;
}

std::string rate_text(double per_second) {
    if (per_second >= 10) return fmt::format("{:.0f}/s", per_second);
    if (per_second >= 1) return fmt::format("{:.1f}/s", per_second);
    if (per_second * 60 >= 1) return fmt::format("{:.1f}/min", per_second * 60);
    return fmt::format("{:.1f}/h", per_second * 3600);
}

bool in_foreground() {
    const pid_t owner = ::tcgetpgrp(STDERR_FILENO);
    return owner < 0 || owner == ::getpgrp();
}

// The last column is left alone, because some terminals wrap as soon as it is written.
std::size_t usable_width() {
    winsize size{};
    const bool known = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return (known ? size.ws_col : usual_width) - 1;
}

}  // namespace

std::string progress_line(const TaskCounts& tasks, std::optional<double> per_second,
                          std::size_t width) {
    const std::int64_t ended = ended_in(tasks);
    std::string figures = fmt::format("{}/{}", ended, tasks.total);
    if (tasks.failed > 0) figures += fmt::format("  {} failed", tasks.failed);
    if (per_second) figures += "  " + rate_text(*per_second);
    if (per_second && ended < tasks.total) {
        const Seconds left{static_cast<double>(tasks.total - ended) / *per_second};
        const auto bounded = std::clamp<Seconds>(left, Seconds{1}, longest_duration);
        figures +=
            "  " + format_duration(std::chrono::round<std::chrono::seconds>(bounded)) + " left";
    }
    const std::size_t taken = figures.size() + std::string_view{"[]  "}.size();
    if (taken + narrowest_bar > width) return figures.substr(0, width);
    const std::size_t cells = std::min(width - taken, widest_bar);
    const std::size_t filled = cells * static_cast<std::size_t>(ended) /
                               static_cast<std::size_t>(std::max<std::int64_t>(tasks.total, 1));
    return fmt::format("[{:-<{}}]  {}", std::string(filled, '#'), cells, figures);
}

ProgressBar::ProgressBar() : wanted_(::isatty(STDERR_FILENO) == 1 && variable("TERM") != "dumb") {}

std::optional<double> ProgressBar::rate() const {
    const std::int64_t done = samples_.back().done - samples_.front().done;
    const Seconds taken = samples_.back().time - samples_.front().time;
    if (done <= 0 || taken <= Seconds::zero()) return std::nullopt;
    return static_cast<double>(done) / taken.count();
}

void ProgressBar::update(const TaskCounts& tasks) {
    // There is no progress to show for one task, or for tasks that had all ended at the start.
    if (!wanted_ || tasks.total < 2 || (samples_.empty() && ended_in(tasks) == tasks.total)) return;
    // Cancelled and skipped tasks end in bulk, so they would distort the rate.
    const Sample now{Clock::now(), tasks.succeeded + tasks.failed};
    samples_.push_back(now);
    while (samples_.size() > 2 && now.time - samples_[1].time > rate_window &&
           now.done - samples_[1].done >= tasks_in_window) {
        samples_.pop_front();
    }
    drawn_ = in_foreground();
    if (!drawn_) return;
    write_all(STDERR_FILENO,
              fmt::format("\r{}\x1b[K", progress_line(tasks, rate(), usable_width())));
}

void ProgressBar::erase() {
    if (std::exchange(drawn_, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

void ProgressBar::finish() {
    if (std::exchange(drawn_, false)) write_all(STDERR_FILENO, "\n");
}

}  // namespace rmgr::cli
