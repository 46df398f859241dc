#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/job.hpp"

namespace rmgr {

// Task numbers as sorted ranges, so that a job's size does not set its cost.
class TaskSet {
public:
    TaskSet() = default;
    TaskSet(TaskId first, TaskId last) : ranges_{{first, last}} {}
    explicit TaskSet(TaskId task) : TaskSet(task, task) {}

    // `1-5,9`, and back.
    [[nodiscard]] std::string text() const;
    static std::optional<TaskSet> from_text(std::string_view text);

    [[nodiscard]] bool empty() const { return ranges_.empty(); }
    [[nodiscard]] std::int64_t size() const;
    [[nodiscard]] TaskId front() const { return ranges_.front().first; }

    void add(const TaskSet& other);
    void remove(const TaskSet& other);

    bool operator==(const TaskSet&) const = default;

private:
    struct Range {
        TaskId first;
        TaskId last;
        bool operator==(const Range&) const = default;
    };
    std::vector<Range> ranges_;  // neither overlapping nor touching
};

}  // namespace rmgr
