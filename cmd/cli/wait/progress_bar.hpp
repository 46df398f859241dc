// Draws the progress of the tasks that a command waits for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "core/job/job.hpp"
#include "exec/system/system.hpp"

namespace rmgr::cli {

// Returns a line like `[#####-----]  450/1000  3 failed  220/s  2.5s left`, in at most `width`
// columns.
std::string progress_line(const TaskCounts& tasks, std::optional<double> per_second,
                          std::size_t width);

// The bar is the last line of standard error, and is drawn only on a terminal.
class ProgressBar {
public:
    ProgressBar();
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar() { finish(); }

    [[nodiscard]] bool is_wanted() const { return wanted_; }
    void update(const TaskCounts& tasks);
    // Removes the bar so that a message can be printed. The next update draws it again.
    void erase();
    // Leaves the bar on the screen, and moves to the next line.
    void finish();

private:
    struct Sample {
        Clock::time_point time;
        std::int64_t done = 0;
    };
    [[nodiscard]] std::optional<double> rate() const;

    bool wanted_;
    bool drawn_ = false;
    std::deque<Sample> samples_;
};

}  // namespace rmgr::cli
